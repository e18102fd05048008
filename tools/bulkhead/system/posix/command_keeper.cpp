#include "system/command_keeper.hpp"

#include <bulkhead/cpp/result.hpp>
#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <climits>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <optional>
#include <set>
#include <thread>

#include "os/posix/descriptor.hpp"
#include "os/posix/directory_stream.hpp"
#include "system/console.hpp"

namespace bulkhead::os {
namespace {

// For a process such as the `tee` of `> >(tee log)`, which ends just after the command.
constexpr std::chrono::seconds time_for_stragglers(1);

// The holder sends the paths of the claims, each with a NUL, and then a byte for each request to
// stop. The keeper sends this, once.
struct KeepersAnswer {
  int failure = 0; // the errno for which the command did not run
  int status = 0;
  std::size_t killed = 0;
};

[[noreturn]] void fail_to_keep(int code) {
  throw bh::Exception(BH_ERROR_FAILED,
                      std::string("cannot run the command under the lock: ") + std::strerror(code));
}

int shell_status(int status) {
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

bool is_own_child(idtype_t type, pid_t id) {
  siginfo_t info{};
  return ::waitid(type, id, &info, WEXITED | WNOHANG | WNOWAIT) == 0;
}

// Their ids cannot be used again until we reap them.
std::set<pid_t> own_children() {
  std::set<pid_t> children;
  if (!is_own_child(P_ALL, 0)) {
    return children;
  }
  DirectoryStream all("/proc");
  while (const dirent* const entry = all.next()) {
    if (const pid_t id = std::atoi(entry->d_name); id > 0 && is_own_child(P_PID, id)) {
      children.insert(id);
    }
  }
  return children;
}

// Each one's children become ours as it dies. One that may not be killed, as under sudo, is waited
// for. Gives how many it killed.
std::size_t end_descendants(std::chrono::milliseconds delay, const std::set<pid_t>& spared = {}) {
  using namespace std::chrono;
  const auto kill_from = steady_clock::now() + delay;
  std::set<pid_t> killed;
  for (microseconds pause(250);; pause = std::min<microseconds>(2 * pause, milliseconds(20))) {
    while (spared.empty() && ::waitpid(-1, nullptr, WNOHANG) > 0) {
    }
    std::set<pid_t> children = own_children();
    std::erase_if(children, [&](pid_t id) { return spared.contains(id); });
    if (spared.empty() ? !is_own_child(P_ALL, 0) : children.empty()) {
      return killed.size();
    }
    for (const pid_t id : children) {
      if (::waitpid(id, nullptr, WNOHANG) == 0 && steady_clock::now() >= kill_from &&
          ::kill(id, SIGKILL) == 0) {
        killed.insert(id);
      }
    }
    std::this_thread::sleep_for(pause);
  }
}

// A claim of the lock's protocol, under our flock and with our PID.
class HeldClaim {
public:
  HeldClaim(const HeldClaim&) = delete;
  HeldClaim& operator=(const HeldClaim&) = delete;

  explicit HeldClaim(std::string path) : path_(std::move(path)) {
    constexpr int most_attempts = 100;
    for (int attempt = 0; attempt < most_attempts; ++attempt) {
      if (failure_ = take(); failure_ != ENOENT) {
        break;
      }
    }
  }

  ~HeldClaim() {
    if (is_ours_) {
      ::unlink(path_.c_str());
    }
  }

  [[nodiscard]] int failure() const { return failure_; }

private:
  // A claim that is there already is from an earlier holder with this PID. Our flock keeps it live,
  // and it is not ours to remove. ENOENT if it went away meanwhile.
  int take() {
    constexpr int flags = O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC;
    file_ = Descriptor(::open(path_.c_str(), flags | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR));
    is_ours_ = static_cast<bool>(file_);
    if (!file_ && errno == EEXIST) {
      file_ = Descriptor(::open(path_.c_str(), flags));
    }
    struct stat own {};
    struct stat named {};
    if (!file_ || ::flock(file_.get(), LOCK_EX) != 0 || ::fstat(file_.get(), &own) != 0 ||
        ::lstat(path_.c_str(), &named) != 0) {
      return errno;
    }
    if (own.st_dev != named.st_dev || own.st_ino != named.st_ino) {
      is_ours_ = false;
      return ENOENT;
    }
    return is_ours_ ? fill() : 0;
  }

  // What root leaves in a user's directory, that user must be able to judge.
  [[nodiscard]] int fill() const {
    const std::string directory = path_.substr(0, path_.rfind('/') + 1) + ".";
    struct stat holder {};
    if (::geteuid() == 0 && ::stat(directory.c_str(), &holder) == 0) {
      [[maybe_unused]] const int given = ::fchown(file_.get(), holder.st_uid, holder.st_gid);
    }
    const std::string line = std::to_string(::getpid()) + "\n";
    return ::write(file_.get(), line.data(), line.size()) < 0 ? errno : 0;
  }

  std::string path_;
  Descriptor file_;
  bool is_ours_ = false;
  int failure_ = 0;
};

// Its status, or nothing if the holder has gone.
std::optional<int> await_runner(pid_t runner, int holder, int child_signals) {
  std::array<pollfd, 2> sources{{{holder, POLLIN, 0}, {child_signals, POLLIN, 0}}};
  while (true) {
    int status = 0;
    for (pid_t ended = 0; (ended = ::waitpid(-1, &status, WNOHANG)) > 0;) {
      if (ended == runner) {
        return shell_status(status);
      }
    }
    ::poll(sources.data(), sources.size(), -1);
    signalfd_siginfo signal{};
    [[maybe_unused]] const ssize_t taken = ::read(child_signals, &signal, sizeof signal);
    if (char request = 0; sources[0].revents != 0) {
      const bool holder_lives = ::read(holder, &request, 1) == 1;
      ::kill(runner, holder_lives ? SIGTERM : SIGKILL);
      if (!holder_lives) {
        return std::nullopt;
      }
    }
  }
}

// The command runs from a process of its own, the runner, which stays in the holder's group for the
// terminal's sake. The keeper leaves that group, so that one signal cannot kill it and the holder.
KeepersAnswer keep_command(const std::function<int()>& command, int holder, std::string_view paths,
                           const sigset_t& usual_mask) {
  std::vector<std::unique_ptr<HeldClaim>> claims;
  for (; !paths.empty(); paths.remove_prefix(std::min(paths.find('\0'), paths.size() - 1) + 1)) {
    claims.push_back(std::make_unique<HeldClaim>(std::string(paths.substr(0, paths.find('\0')))));
    if (claims.back()->failure() != 0) {
      return {claims.back()->failure()};
    }
  }
  // Had the holder died before the claims were there, the lock could be another's by now.
  if (pollfd gone{holder, POLLRDHUP, 0}; ::poll(&gone, 1, 0) != 0) {
    return {ESRCH};
  }
  sigset_t child_ended;
  sigemptyset(&child_ended);
  sigaddset(&child_ended, SIGCHLD);
  const Descriptor child_signals(::signalfd(-1, &child_ended, SFD_CLOEXEC | SFD_NONBLOCK));
  const pid_t runner = child_signals ? ::fork() : -1;
  if (runner < 0) {
    return {errno};
  }
  if (runner == 0) {
    ::close(holder);
    ::prctl(PR_SET_NAME, "bulkhead");
    ::sigprocmask(SIG_SETMASK, &usual_mask, nullptr);
    std::_Exit(command());
  }
  ::setpgid(0, 0);
  const std::optional<int> status = await_runner(runner, holder, child_signals.get());
  return {0, status.value_or(0),
          end_descendants(status ? time_for_stragglers : std::chrono::seconds(0))};
}

[[noreturn]] void serve_as_keeper(const std::function<int()>& command, int holder,
                                  const sigset_t& usual_mask) {
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  ::prctl(PR_SET_NAME, "bh-lock-keeper"); // so that `killall bulkhead` passes it over
  std::string paths(std::size_t{4} * PATH_MAX, '\0');
  if (const ssize_t size = ::recv(holder, paths.data(), paths.size(), 0); size > 0) {
    paths.resize(size);
    const KeepersAnswer answer = keep_command(command, holder, paths, usual_mask);
    ::send(holder, &answer, sizeof answer, MSG_NOSIGNAL);
  }
  std::_Exit(0);
}

} // namespace

struct CommandKeeper::State {
  std::set<pid_t> earlier_children; // of a shell that has replaced itself with us
  Descriptor channel;
  pid_t keeper = -1;

  // Gives the keeper's status.
  int collect_keeper() {
    int status = 0;
    channel = {};
    if (const pid_t id = std::exchange(keeper, -1); id > 0) {
      uninterrupted([&] { return ::waitpid(id, &status, 0); });
    }
    return shell_status(status);
  }
};

CommandKeeper::CommandKeeper(std::function<int()> command) : state_(std::make_unique<State>()) {
  std::signal(SIGCHLD, SIG_DFL); // if it is ignored, each status is lost
  state_->earlier_children = own_children();
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    fail_to_keep(errno);
  }
  // A closed stdin must not become the channel.
  for (int& end : ends) {
    if (end <= STDERR_FILENO) {
      const Descriptor low(end);
      end = ::fcntl(end, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    }
  }
  state_->channel = Descriptor(ends[0]);
  const Descriptor keepers_end(ends[1]);
  sigset_t all;
  sigset_t usual_mask;
  sigfillset(&all);
  ::sigprocmask(SIG_BLOCK, &all, &usual_mask);
  state_->keeper = ::fork();
  if (state_->keeper == 0) {
    state_->channel = {};
    serve_as_keeper(command, keepers_end.get(), usual_mask);
  }
  const int failure = errno;
  ::sigprocmask(SIG_SETMASK, &usual_mask, nullptr);
  if (state_->keeper < 0) {
    fail_to_keep(failure);
  }
}

CommandKeeper::~CommandKeeper() {
  state_->collect_keeper();
}

CommandKeeper::Ending CommandKeeper::run(const std::vector<std::string>& claims) {
  std::string paths;
  for (const std::string& claim : claims) {
    paths.append(claim) += '\0';
  }
  if (paths.empty()) {
    throw bh::Exception(BH_ERROR_CONFLICT, "another program has removed the lock's marker");
  }
  const int channel = state_->channel.get();
  if (::send(channel, paths.data(), paths.size(), MSG_NOSIGNAL) < 0) {
    fail_to_keep(errno);
  }
  KeepersAnswer answer;
  ssize_t size = 0;
  {
    const SignalListener listener([channel](Signal signal) {
      // A terminal sends its interrupt to the command too, and one is enough.
      if (signal != Signal::interrupt || !is_terminal(stdin)) {
        ::send(channel, "!", 1, MSG_NOSIGNAL | MSG_DONTWAIT);
      }
    });
    leave_signals_to_listener(); // ThreadSanitizer would run no handler before `recv` returns
    // A request that the keeper never read shows as a reset, ahead of its answer.
    do {
      size = ::recv(channel, &answer, sizeof answer, 0);
    } while (size < 0 && (errno == EINTR || errno == ECONNRESET));
  }
  const int keepers_status = state_->collect_keeper();
  if (size != sizeof answer) {
    end_descendants({}, state_->earlier_children);
    return {keepers_status != 0 ? keepers_status : 1};
  }
  if (answer.failure != 0) {
    fail_to_keep(answer.failure);
  }
  return {answer.status, answer.killed};
}

} // namespace bulkhead::os
