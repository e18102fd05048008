#include "os/posix/broker/call.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <array>
#include <chrono>
#include <climits>
#include <csignal>
#include <thread>

#include "os/posix/kernel.hpp"
#include "os/posix/warden/process_tree.hpp"

namespace bulkhead::os::broker {
namespace {

// ERESTARTSYS: the kernel runs the handler, and then repeats the call or gives EINTR.
constexpr int interrupted_by_signal = 512;

constexpr int wait_slice_ms = 50;
constexpr std::size_t usual_path_size = 256;

long add_descriptor(int listener, std::uint64_t call, const Descriptor& file, bool close_on_exec,
                    std::uint32_t flags, int number = 0) {
  seccomp_notif_addfd request{call, flags, static_cast<std::uint32_t>(file.get()),
                              static_cast<std::uint32_t>(number),
                              close_on_exec ? std::uint32_t{O_CLOEXEC} : 0};
  return kernel_once(SYS_ioctl, listener, SECCOMP_IOCTL_NOTIF_ADDFD, &request);
}

std::chrono::microseconds timeout_of(const Descriptor& socket, short events) {
  timeval time{};
  socklen_t size = sizeof time;
  ::getsockopt(socket.get(), SOL_SOCKET, events == POLLIN ? SO_RCVTIMEO : SO_SNDTIMEO, &time,
               &size);
  return std::chrono::seconds(std::min<long>(time.tv_sec, INT_MAX)) +
         std::chrono::microseconds(time.tv_usec);
}

bool is_busy(const Answer& answer) {
  return answer.result == -EAGAIN || answer.result == -EINPROGRESS || answer.result == -EALREADY;
}

} // namespace

pid_t Call::process() const {
  return static_cast<pid_t>(ProcessStatus(thread()).number("Tgid"));
}

void Call::confirm() const {
  if (kernel(SYS_ioctl, listener_, SECCOMP_IOCTL_NOTIF_ID_VALID, &notice_.id) != 0) {
    throw Failure{ESRCH};
  }
}

int Call::memory() {
  if (!memory_) {
    memory_ = Descriptor(::open((proc() + "mem").c_str(), O_RDWR | O_CLOEXEC));
    if (!memory_) {
      throw Failure{errno};
    }
    confirm();
  }
  return memory_.get();
}

std::string Call::read(std::uint64_t address, std::size_t size) {
  std::string bytes(size, '\0');
  if (size != 0 && ::pread(memory(), bytes.data(), size, static_cast<off_t>(address)) !=
                       static_cast<ssize_t>(size)) {
    throw Failure{EFAULT};
  }
  return bytes;
}

std::string Call::text(int index) {
  for (const std::size_t most : {usual_path_size, std::size_t{PATH_MAX}}) {
    std::string bytes(most, '\0');
    const ssize_t size = ::pread(memory(), bytes.data(), most, static_cast<off_t>(argument(index)));
    if (const std::size_t end = bytes.find('\0'); size > 0 && end < std::size_t(size)) {
      bytes.resize(end);
      return bytes;
    }
    if (size != static_cast<ssize_t>(most)) {
      throw Failure{EFAULT};
    }
  }
  throw Failure{ENAMETOOLONG};
}

void Call::write(std::uint64_t address, std::string_view bytes) {
  if (!bytes.empty() &&
      ::pwrite(memory(), bytes.data(), bytes.size(), static_cast<off_t>(address)) !=
          static_cast<ssize_t>(bytes.size())) {
    throw Failure{EFAULT};
  }
}

// A link on the way may still lead into the broker's own /proc/self. That is harmless, since what
// is judged is the file that the path ends at.
std::string Call::own_path(int start, const std::string& path) const {
  if (!path.starts_with('/')) {
    return proc() + (start == AT_FDCWD ? "cwd" : "fd/" + std::to_string(start)) +
           (path.empty() ? "" : "/") + path;
  }
  for (const auto& [prefix, own] : {std::pair<std::string_view, const char*>("/proc/self/", ""),
                                    {"/proc/thread-self/", ""},
                                    {"/dev/fd/", "fd/"}}) {
    if (path.starts_with(prefix)) {
      return proc() + own + path.substr(prefix.size());
    }
  }
  return path;
}

Answer Call::give(const Descriptor& file, bool close_on_exec) const {
  return file && add_descriptor(listener_, notice_.id, file, close_on_exec,
                                SECCOMP_ADDFD_FLAG_SEND) >= 0
             ? Answer{Answer::Kind::sent}
             : Answer::error(errno);
}

int Call::install(const Descriptor& file, bool close_on_exec, int number) const {
  const long added = number < 0 ? add_descriptor(listener_, notice_.id, file, close_on_exec, 0)
                                : add_descriptor(listener_, notice_.id, file, close_on_exec,
                                                 SECCOMP_ADDFD_FLAG_SETFD, number);
  return added >= 0 ? static_cast<int>(added) : throw Failure{errno};
}

// The kernel gives a signal for the whole process to its first thread, if that takes it.
bool Call::has_signal_to_handle() const {
  const ProcessStatus status(thread());
  const bool is_first = status.number("Tgid") == static_cast<std::uint64_t>(thread());
  const std::uint64_t pending =
      status.number("SigPnd", 16) | (is_first ? status.number("ShdPnd", 16) : 0);
  return (pending & ~status.number("SigBlk", 16) & status.number("SigCgt", 16)) != 0;
}

Answer Call::wait_as_caller(const Descriptor& socket, short events, bool waits,
                            const std::function<long()>& attempt) const {
  const Answer first = Answer::of(attempt());
  if (!is_busy(first) || !waits) {
    return first;
  }
  const auto began = std::chrono::steady_clock::now();
  while (true) {
    pollfd source{socket.get(), events, 0};
    const bool seems_ready = ::poll(&source, 1, may_wait_ ? wait_slice_ms : 0) > 0;
    confirm();
    if (const Answer answer = Answer::of(attempt()); !is_busy(answer)) {
      return answer;
    }
    if (!may_wait_) {
      return Answer::error(ENOBUFS);
    }
    if (has_signal_to_handle()) {
      return Answer::error(interrupted_by_signal);
    }
    if (const auto timeout = timeout_of(socket, events);
        timeout.count() != 0 && std::chrono::steady_clock::now() - began >= timeout) {
      return first;
    }
    if (seems_ready) { // as a Unix socket always does, though its peer's queue is full
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
  }
}

void Call::send(Answer answer) const {
  if (answer.kind == Answer::Kind::sent) {
    return;
  }
  seccomp_notif_resp response{
      notice_.id, std::max(answer.result, 0L), static_cast<int>(std::min(answer.result, 0L)),
      answer.kind == Answer::Kind::proceed ? std::uint32_t{SECCOMP_USER_NOTIF_FLAG_CONTINUE} : 0};
  kernel(SYS_ioctl, listener_, SECCOMP_IOCTL_NOTIF_SEND, &response); // it may have been killed
}

HeldFile::HeldFile(const std::string& path, int flags)
    : file(::open(path.c_str(), O_PATH | O_CLOEXEC | flags)) {
  if (!file) {
    throw Failure{errno};
  }
}

std::string HeldFile::fixed_path() const {
  return "/proc/self/fd/" + std::to_string(file.get());
}

std::string HeldFile::real_path() const {
  std::array<char, PATH_MAX> target{};
  const ssize_t size = ::readlink(fixed_path().c_str(), target.data(), target.size());
  return size > 0 && size < PATH_MAX ? std::string(target.data(), size)
                                     : throw Failure{ENAMETOOLONG};
}

mode_t HeldFile::type() const {
  struct stat status {};
  ::fstat(file.get(), &status);
  return status.st_mode & S_IFMT;
}

} // namespace bulkhead::os::broker
