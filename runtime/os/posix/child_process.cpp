#include "os/posix/child_process.hpp"

#include <fmt/format.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>

#include "os/posix/kernel.hpp"
#include "os/readiness.hpp"

namespace bulkhead::os {
namespace {

constexpr std::uint32_t longest_look_interval_ms = 50;
constexpr unsigned pidfd_signal_process_group = 4;       // Linux 6.9; older headers lack it
constexpr auto wait_by_pidfd = static_cast<idtype_t>(3); // P_PIDFD, which glibc has since 2.36

class ChildProcess final : public Process, Task {
public:
  ChildProcess(Scheduler& loop, int id, Descriptor pidfd, bool leads_group,
               std::shared_ptr<const void> tether)
      : id_(id), pidfd_(std::move(pidfd)), leads_group_(leads_group), tether_(std::move(tether)),
        readiness_(loop, pidfd_.get()),
        next_look_(loop.timers(), [this, &loop] { loop.defer(*this); }) {}

  [[nodiscard]] std::uint32_t id() const override { return static_cast<std::uint32_t>(id_); }

  void await_end(std::function<void(const bh_exit&)> ended) override {
    ended_ = std::move(ended);
    keep_looking();
  }

  void signal(bh_signal signal) override {
    const int number = signal == BH_SIGNAL_INTERRUPT   ? SIGINT
                       : signal == BH_SIGNAL_TERMINATE ? SIGTERM
                                                       : SIGKILL;
    // This must come before the child is reaped, after which its id may be another process's.
    if (siginfo_t info{}; !collected_ && look(info, WNOWAIT)) {
      ::kill(leads_group_ ? -id_ : id_, number);
      ::kill(id_, number == SIGKILL ? SIGKILL : 0); // it may have left its group
      if (number == SIGTERM) {
        ::kill(leads_group_ ? -id_ : id_, SIGCONT); // one that is stopped could not act on it
      }
    } else if (pidfd_ && leads_group_) {
      kernel_once(SYS_pidfd_send_signal, pidfd_.get(), number, 0, pidfd_signal_process_group);
    }
  }

  void interrupt_for_backtrace() override {
    if (siginfo_t info{}; !collected_ && look(info, WNOWAIT)) {
      ::kill(id_, SIGXCPU); // its warden passes it on
    }
  }

private:
  // False if other code has reaped it. `info.si_pid` is 0 while it runs.
  bool look(siginfo_t& info, int flags) const {
    flags |= WEXITED | WNOHANG;
    if (pidfd_ && ::waitid(wait_by_pidfd, pidfd_.get(), &info, flags) == 0) {
      return true;
    }
    return (!pidfd_ || errno == EINVAL) && ::waitid(P_PID, id_, &info, flags) == 0;
  }

  void keep_looking() {
    if (pidfd_) {
      readiness_.await(true, false, *this);
    } else {
      next_look_.start(interval_ms_);
      interval_ms_ = std::min(interval_ms_ + interval_ms_ / 2 + 1, longest_look_interval_ms);
    }
  }

  void run() override {
    siginfo_t info{};
    const bool ours = look(info, WNOWAIT);
    if (ours && info.si_pid == 0) {
      return keep_looking();
    }
    if (leads_group_) {
      ours ? static_cast<void>(::kill(-id_, SIGKILL)) : signal(BH_SIGNAL_KILL);
    }
    bh_exit ending{sizeof ending, BH_EXIT_UNKNOWN, -1, 0, 0};
    if (ours) {
      const bool exited = info.si_code == CLD_EXITED;
      ending.flags = 0;
      ending.status = exited ? info.si_status : -1;
      ending.signal = exited ? 0 : static_cast<std::uint32_t>(info.si_status);
      look(info, 0);
    }
    collected_ = true;
    readiness_.await(false, false, *this);
    std::exchange(ended_, nullptr)(ending);
  }

  int id_;
  Descriptor pidfd_;
  bool leads_group_;
  std::shared_ptr<const void> tether_;
  bool collected_ = false;
  Readiness readiness_;
  Timer next_look_;
  std::uint32_t interval_ms_ = 0;
  std::function<void(const bh_exit&)> ended_;
};

} // namespace

std::unique_ptr<Process> watch_child(Scheduler& loop, int id, Descriptor pidfd, bool leads_group,
                                     std::shared_ptr<const void> tether) {
  return std::make_unique<ChildProcess>(loop, id, std::move(pidfd), leads_group, std::move(tether));
}

std::vector<std::string> current_environment() {
  std::vector<std::string> entries;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    entries.emplace_back(*entry);
  }
  return entries;
}

std::string describe_exit(const bh_exit& ending) {
  if (ending.signal == 0) {
    return ending.status < 0 ? "an unknown status" : fmt::format("status {}", ending.status);
  }
  const int number = static_cast<int>(ending.signal);
#ifdef __GLIBC__
  return ::sigabbrev_np(number) == nullptr
             ? fmt::format("signal {}", number)
             : fmt::format("signal {}, SIG{} ({})", number, ::sigabbrev_np(number),
                           ::sigdescr_np(number));
#else
  return fmt::format("signal {} ({})", number, ::strsignal(number));
#endif
}

} // namespace bulkhead::os
