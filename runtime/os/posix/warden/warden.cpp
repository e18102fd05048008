#include "os/posix/warden/warden.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <optional>

#include "os/error.hpp"
#include "os/posix/descriptor.hpp"
#include "os/posix/kernel.hpp"
#include "os/posix/sandbox/linux_sandbox.hpp"
#include "os/posix/tether.hpp"
#include "os/posix/warden/tree_watch.hpp"

namespace bulkhead::os {
namespace {

// A fork of the host may keep the channel open after the host has gone. Only where the host has no
// pidfd does it take a look now and then to notice that.
constexpr int parent_check_ms = 250;

bool is_child(idtype_t type, pid_t id) {
  siginfo_t info{};
  return ::waitid(type, id, &info, WEXITED | WNOHANG | WNOWAIT) == 0;
}

// Returns whether it found a child to kill. Their ids cannot be reused until we reap them.
bool kill_children() {
  bool found = false;
  for (const int id : numbers_in("/proc")) {
    found = (is_child(P_PID, id) && ::kill(id, SIGKILL) == 0) || found;
  }
  return found;
}

class Warden {
public:
  Warden(pid_t plugin_process, pid_t host, int channel)
      : plugin_process_(plugin_process), host_(host), channel_(channel) {}

  // Until the plugin's process has ended, or has to.
  void watch(const TreeLimits& limits, const sigset_t& watched) {
    const Descriptor signals(::signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK));
    TreeWatch tree(limits, channel_);
    const Descriptor host(static_cast<int>(kernel(SYS_pidfd_open, host_, 0)));
    std::array<pollfd, 3> sources{
        {{channel_, POLLRDHUP, 0}, {host.get(), POLLIN, 0}, {signals.get(), POLLIN, 0}}};
    while (!reap_orphans() && ::getppid() == host_) {
      if ((exceeded_ = tree.check())) {
        for (const TreeMember& member : process_tree()) {
          ::kill(member.process, SIGKILL);
        }
        return;
      }
      ::poll(sources.data(), sources.size(),
             host ? tree.timeout_ms() : std::min(tree.timeout_ms(), parent_check_ms));
      signalfd_siginfo signal{};
      const bool has_signal = ::read(signals.get(), &signal, sizeof signal) > 0;
      if (sources[0].revents != 0 || sources[1].revents != 0 ||
          (has_signal && (signal.ssi_signo == SIGTERM || signal.ssi_signo == SIGINT))) {
        return;
      }
      if (signal.ssi_signo == SIGIO) {
        tree.wake();
      } else if (signal.ssi_signo == SIGXCPU) {
        ::kill(plugin_process_, SIGXCPU); // the host wants its backtrace
      }
    }
  }

  // Gives the status of the plugin's process. That is reaped last: the filter lets the others
  // signal its id, which must not pass to a stranger meanwhile.
  [[nodiscard]] int end_all() const {
    ::kill(plugin_process_, SIGKILL);
    siginfo_t ended{};
    ::waitid(P_PID, plugin_process_, &ended, WEXITED | WNOWAIT);
    for (const TreeMember& member : process_tree()) {
      ::kill(member.process, SIGKILL);
    }
    int status = 0;
    ::waitpid(plugin_process_, &status, 0);
    while (is_child(P_ALL, 0) && kill_children()) {
      ::waitpid(-1, nullptr, 0);
      while (::waitpid(-1, nullptr, WNOHANG) > 0) {
      }
    }
    if (exceeded_) {
      tell_host(*exceeded_);
    }
    return status;
  }

private:
  // True if the plugin's process is among those that have ended.
  [[nodiscard]] bool reap_orphans() const {
    while (true) {
      siginfo_t ended{};
      ::waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT);
      if (ended.si_pid == 0 || ended.si_pid == plugin_process_) {
        return ended.si_pid != 0;
      }
      ::waitpid(ended.si_pid, nullptr, 0);
    }
  }

  pid_t plugin_process_;
  pid_t host_;
  int channel_;
  std::optional<WardenNote> exceeded_;
};

[[noreturn]] void end_with(int status, const sigset_t& watched) {
  if (WIFSIGNALED(status)) {
    ::prctl(PR_SET_DUMPABLE, 0); // only the plugin's process should leave a core dump
    std::signal(WTERMSIG(status), SIG_DFL);
    sigset_t own;
    sigemptyset(&own);
    sigaddset(&own, WTERMSIG(status));
    ::sigprocmask(SIG_SETMASK, &watched, nullptr);
    ::sigprocmask(SIG_UNBLOCK, &own, nullptr);
    std::raise(WTERMSIG(status));
  }
  ::_exit(WEXITSTATUS(status));
}

// Its children inherit that, and the warden stays to clean up.
void go_first_when_memory_runs_out() {
  const Descriptor score(::open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC));
  [[maybe_unused]] const ssize_t written = ::write(score.get(), "1000", 4);
}

// The host's soft limit may be a few dozen, and the broker holds descriptors for the plugin.
void raise_own_descriptor_limit() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

} // namespace

// The plugin shares the pipe's flags, and may have made it non-blocking.
void tell_host(const WardenNote& note) {
  const std::string line = note.line();
  while (::write(STDERR_FILENO, line.data(), line.size()) < 0 &&
         (errno == EAGAIN || errno == EINTR)) {
    pollfd pipe{STDERR_FILENO, POLLOUT, 0};
    ::poll(&pipe, 1, -1);
  }
}

Result<void> fork_below_warden(const TreeLimits& limits, Sandbox* sandbox, int channel) {
  sigset_t watched;
  sigemptyset(&watched);
  // A warden that is stopped when its host dies gets SIGHUP, and SIGCONT.
  for (const int signal : {SIGCHLD, SIGTERM, SIGINT, SIGHUP, SIGIO, SIGPIPE, SIGXCPU}) {
    sigaddset(&watched, signal);
  }
  sigset_t before;
  ::sigprocmask(SIG_BLOCK, &watched, &before);
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  const pid_t host = ::getppid();
  const pid_t plugin_process = ::fork();
  if (plugin_process <= 0) {
    const int failure = errno;
    ::sigprocmask(SIG_SETMASK, &before, nullptr);
    if (plugin_process < 0) {
      return system_error(failure, "cannot fork");
    }
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    leave_children_to_warden();
    go_first_when_memory_runs_out();
    return {};
  }
  Warden warden(plugin_process, host, channel);
  auto* const own = static_cast<LinuxSandbox*>(sandbox);
  if (own != nullptr) {
    raise_own_descriptor_limit();
    own->serve(plugin_process, channel);
  }
  warden.watch(limits, watched);
  const int status = warden.end_all();
  if (own != nullptr) {
    own->clean_up();
  }
  end_with(status, watched);
}

} // namespace bulkhead::os
