#include "os/forking.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <deque>

#include "os/error.hpp"
#include "os/fault.hpp"
#include "os/helper.hpp"
#include "os/posix/descriptor_channel.hpp"
#include "os/posix/sandbox/instance_slot.hpp"
#include "os/posix/warden/process_tree.hpp"
#include "os/raw_file.hpp"

namespace bulkhead::os {
namespace {

constexpr int status_not_confined = 126;

// The rings are one.
bool shares_other_memory() {
  const std::string maps = read_proc_file("/proc/self/maps");
  std::size_t count = 0;
  for (const std::string_view rights : {" rw-s ", " rwxs ", " -w-s ", " ---s "}) {
    for (std::size_t at = 0; (at = maps.find(rights, at + 1)) != std::string::npos;) {
      ++count;
    }
  }
  return count != 1;
}

// Null if there is none.
const char* obstacle_to_forking(const LinuxSandbox& sandbox) {
  if (!sandbox.has_broker() || landlock::version() < landlock::version_with_moves) {
    return "this system has no broker or no Landlock to keep them apart";
  }
  rlimit locks{};
  rlimit resident{};
  ::getrlimit(RLIMIT_LOCKS, &locks);
  ::getrlimit(RLIMIT_RSS, &resident);
  if (locks.rlim_max != RLIM_INFINITY || resident.rlim_max != RLIM_INFINITY) {
    return "the host runs under `ulimit -x` or `ulimit -m`";
  }
  if (ProcessStatus("/proc/self/status").number("Threads") != 1) {
    return "loading its library has started a thread";
  }
  if (shares_other_memory()) {
    return "loading its library has mapped shared memory";
  }
  const std::string& temporary = sandbox.temporary_directory();
  if (const auto names = raw::list(temporary, "");
      !temporary.empty() && (!names || !names->empty())) {
    return "loading its library has made a temporary file";
  }
  return nullptr;
}

class TemplateForker final : public Forker {
public:
  explicit TemplateForker(const LinuxSandbox& sandbox)
      : sandbox_(sandbox), beside_(paths_beside_temporary_directory(sandbox)) {
    sigset_t children;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    ::sigprocmask(SIG_BLOCK, &children, &mask_before_);
    ::sigaction(SIGCHLD, nullptr, &action_before_);
    std::signal(SIGCHLD, SIG_DFL); // if it were ignored, no child could be collected
    endings_ = Descriptor(::signalfd(-1, &children, SFD_CLOEXEC | SFD_NONBLOCK));
    rlimit descriptors{};
    ::getrlimit(RLIMIT_NOFILE, &descriptors);
    descriptors.rlim_cur = descriptors.rlim_max;
    ::setrlimit(RLIMIT_NOFILE, &descriptors); // each slot takes two, and an instance sets its own
    std::fflush(nullptr);
  }

  ~TemplateForker() override {
    ::sigaction(SIGCHLD, &action_before_, nullptr);
    ::sigprocmask(SIG_SETMASK, &mask_before_, nullptr);
  }

  [[nodiscard]] bool is_open() const { return static_cast<bool>(endings_); }

  Result<std::uint32_t> fork(std::span<SystemFile> streams) override try {
    if (streams.size() != 2 || !streams[0] || !streams[1]) {
      return system_error(EMFILE, "cannot take the streams of an instance");
    }
    Place& place = vacant_place();
    if (!place.slot.clear()) {
      return Error{BH_ERROR_IO, "cannot empty the temporary directory of an earlier instance"};
    }
    const pid_t process = ::fork();
    if (process < 0) {
      return system_error(errno, "cannot fork an instance");
    }
    if (process == 0) {
      become_instance(place.slot, streams);
    }
    place.process = process;
    return static_cast<std::uint32_t>(process);
  } catch (const bh::Exception& failure) {
    return failure.error();
  }

  bool wait() override {
    std::array<pollfd, 2> sources{{{helper_channel, POLLIN, 0}, {endings_.get(), POLLIN, 0}}};
    ::poll(sources.data(), sources.size(), -1);
    if (signalfd_siginfo signal{}; sources[1].revents != 0) {
      may_have_ended_ = ::read(endings_.get(), &signal, sizeof signal) > 0;
    }
    return sources[0].revents != 0;
  }

  std::optional<Ended> collect() override {
    int status = 0;
    const pid_t process = may_have_ended_ ? ::waitpid(-1, &status, WNOHANG) : 0;
    may_have_ended_ = process > 0;
    if (process <= 0) {
      return std::nullopt;
    }
    if (const auto place = std::ranges::find(places_, process, &Place::process);
        place != places_.end()) {
      place->process = 0;
    }
    return Ended{static_cast<std::uint32_t>(process),
                 {sizeof(bh_exit), 0, WIFEXITED(status) ? WEXITSTATUS(status) : -1,
                  WIFSIGNALED(status) ? static_cast<std::uint32_t>(WTERMSIG(status)) : 0, 0}};
  }

  void kill(std::uint32_t process) override { ::kill(static_cast<pid_t>(process), SIGKILL); }
  void interrupt_for_backtrace(std::uint32_t process) override {
    ::kill(static_cast<pid_t>(process), SIGXCPU);
  }

private:
  struct Place {
    Place(const LinuxSandbox& sandbox, const std::vector<ImpliedPath>& beside, std::size_t number)
        : slot(sandbox, beside, static_cast<std::uint32_t>(number)) {}

    InstanceSlot slot;
    pid_t process = 0;
  };

  Place& vacant_place() {
    const auto found = std::ranges::find(places_, 0, &Place::process);
    return found != places_.end() ? *found
                                  : places_.emplace_back(sandbox_, beside_, places_.size());
  }

  static void become_instance(const InstanceSlot& slot, std::span<SystemFile> streams) {
    const int output = static_cast<int>(streams[0].native());
    if (::dup2(output, STDOUT_FILENO) < 0 || ::dup2(output, STDERR_FILENO) < 0 ||
        ::dup3(static_cast<int>(streams[1].native()), helper_channel, O_CLOEXEC) < 0 ||
        !slot.enter()) {
      write_to_stderr("bulkhead-helper: cannot confine an instance\n");
      ::_exit(status_not_confined);
    }
    FaultHandler::continue_after_fork();
  }

  const LinuxSandbox& sandbox_;
  const std::vector<ImpliedPath> beside_;
  std::deque<Place> places_;
  sigset_t mask_before_{};
  struct sigaction action_before_ {};
  Descriptor endings_;
  bool may_have_ended_ = false;
};

} // namespace

const bool can_fork_instances = true;

Result<InstanceStreams> InstanceStreams::make(Scheduler& loop) {
  std::array<int, 2> pipe{-1, -1};
  std::array<int, 2> pair{-1, -1};
  const bool is_made = ::pipe2(pipe.data(), O_CLOEXEC) == 0 &&
                       ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair.data()) == 0;
  Descriptor output(pipe[0]);
  Descriptor doorbell(pair[0]);
  InstanceStreams streams{{}, {SystemFile::adopt(pipe[1]), SystemFile::adopt(pair[1])}};
  if (!is_made || ::fcntl(output.get(), F_SETFL, O_NONBLOCK) != 0) {
    return system_error(errno, "cannot make the streams of an instance");
  }
  using Type = DescriptorChannel::Type;
  streams.hosts_ends.push_back(
      std::make_unique<DescriptorChannel>(loop, std::move(output), Type::pipe));
  streams.hosts_ends.push_back(
      std::make_unique<DescriptorChannel>(loop, std::move(doorbell), Type::socket));
  return streams;
}

Result<std::unique_ptr<Forker>> Forker::create(Sandbox& sandbox) {
  const auto& own = static_cast<const LinuxSandbox&>(sandbox);
  if (const char* const obstacle = obstacle_to_forking(own)) {
    return Error{BH_ERROR_UNSUPPORTED, obstacle};
  }
  auto forker = std::make_unique<TemplateForker>(own);
  if (!forker->is_open()) {
    return system_error(errno, "cannot wait for instances");
  }
  return std::unique_ptr<Forker>(std::move(forker));
}

} // namespace bulkhead::os
