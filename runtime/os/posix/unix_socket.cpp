#include "os/unix_socket.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <chrono>
#include <thread>

#include "os/denials.hpp"
#include "os/error.hpp"
#include "os/posix/checked_path.hpp"
#include "os/posix/descriptor_channel.hpp"
#include "os/raw_file.hpp"

namespace bulkhead::os {
namespace {

// What fits in an address after "/proc/thread-self/fd/12345/".
constexpr std::size_t longest_socket_name = 80;

constexpr int directory_lock_attempts = 100;
constexpr std::chrono::milliseconds directory_lock_pause(2);

Descriptor new_unix_socket(UnixSocket::Type type) {
  const int kind = type == UnixSocket::Type::stream ? SOCK_STREAM : SOCK_DGRAM;
  return Descriptor(::socket(AF_UNIX, kind | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
}

// As unlink(2), but root follows no user's link.
bool remove_socket_file(const std::string& path) try {
  const auto place = CheckedPath::of(AT_FDCWD, path, CheckedPath::LastLink::stays);
  return place && ::unlinkat(place->start(), place->name(), 0) == 0;
} catch (const std::bad_alloc&) {
  errno = ENOMEM;
  return false;
}

// In a user's directory, that user may have put a link in the socket's place by now.
bool set_socket_mode(const std::string& path, mode_t mode) {
  const auto place = CheckedPath::of(AT_FDCWD, path, CheckedPath::LastLink::is_followed);
  const int flags = place && place->open_flags() != 0 ? AT_SYMLINK_NOFOLLOW : 0;
  return place && ::fchmodat(place->start(), place->name(), mode, flags) == 0;
}

// Its functions throw, with an error that begins with `action`.
class SocketAddress {
public:
  // A path that is too long for an address is reached through a descriptor of its directory.
  SocketAddress(std::string path, std::string action, PathAccess access)
      : path_(std::move(path)), action_(std::move(action)), access_(access) {
    std::string shorter = path_;
    if (shorter.size() >= sizeof address_.sun_path) {
      directory_ = Descriptor(::open(raw::directory_of(path_).c_str(), O_PATH | O_CLOEXEC));
      check(static_cast<bool>(directory_));
      shorter = fmt::format("/proc/thread-self/fd/{}/{}", directory_.get(), raw::name_of(path_));
    }
    if (shorter.size() >= sizeof address_.sun_path ||
        (directory_ && raw::name_of(path_).size() > longest_socket_name)) {
      refuse(BH_ERROR_ARGUMENT, "the last part of a long path may have at most 80 bytes",
             "give the socket a shorter name");
    }
    address_.sun_family = AF_UNIX;
    shorter.copy(address_.sun_path, shorter.size());
  }

  [[nodiscard]] bool bind(const Descriptor& socket) const {
    return ::bind(socket.get(), reinterpret_cast<const sockaddr*>(&address_), sizeof address_) == 0;
  }
  [[nodiscard]] bool connect(const Descriptor& socket) const {
    return ::connect(socket.get(), reinterpret_cast<const sockaddr*>(&address_), sizeof address_) ==
           0;
  }

  void check(bool succeeded) const {
    if (!succeeded) {
      note_denial(access_, path_);
      throw bh::Exception(system_error(errno, action_));
    }
  }

  // Otherwise two processes could both find a file stale, and the second remove the first one's new
  // socket. The lock lasts as long as this object. If it cannot be had, that small risk is taken.
  void lock_directory() {
    Descriptor readable(::open(raw::directory_of(path_).c_str(), O_RDONLY | O_CLOEXEC));
    if (readable && directory_) {
      ::dup3(readable.get(), directory_.get(), O_CLOEXEC); // the address has that number in it
    } else if (readable) {
      directory_ = std::move(readable);
    }
    for (int attempt = 0; attempt < directory_lock_attempts &&
                          ::flock(directory_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EAGAIN;
         ++attempt) {
      std::this_thread::sleep_for(directory_lock_pause);
    }
  }

  // Connecting a datagram socket shows whether any socket has the file, and its owner notices
  // nothing: a stream socket answers EPROTOTYPE.
  void remove_stale_file() const {
    struct stat file {};
    if (::lstat(path_.c_str(), &file) != 0) {
      return;
    }
    if (!S_ISSOCK(file.st_mode)) {
      refuse(BH_ERROR_EXISTS, "a file of that name exists, and is no socket",
             "remove it, or use another path");
    }
    const Descriptor probe = new_unix_socket(UnixSocket::Type::datagram);
    check(static_cast<bool>(probe));
    if (connect(probe) || errno == EPROTOTYPE || errno == EPERM) {
      throw bh::Exception(system_error(EADDRINUSE, action_));
    }
    check(errno == ECONNREFUSED || errno == ENOENT);
    check(remove_socket_file(path_) || errno == ENOENT);
  }

private:
  [[noreturn]] void refuse(bh_status status, const char* reason, const char* fix) const {
    throw bh::Exception(status, action_ + ": " + reason, fix);
  }

  std::string path_;
  std::string action_;
  PathAccess access_;
  Descriptor directory_;
  sockaddr_un address_{};
};

class BoundFile final : public SocketFile {
public:
  BoundFile(std::string path, const struct stat& file)
      : path_(std::move(path)), device_(file.st_dev), inode_(file.st_ino) {}

  ~BoundFile() override {
    if (struct stat file{}; !kept_ && ::lstat(path_.c_str(), &file) == 0 &&
                            file.st_dev == device_ && file.st_ino == inode_) {
      remove_socket_file(path_);
    }
  }

  void keep() override { kept_ = true; }

private:
  std::string path_;
  dev_t device_;
  ino_t inode_;
  bool kept_ = false;
};

struct OpenUnixSocket final : UnixSocket {
  std::unique_ptr<Channel> take_channel(Scheduler& loop) override {
    return std::make_unique<DescriptorChannel>(loop, std::move(socket),
                                               DescriptorChannel::Type::socket);
  }
  std::unique_ptr<SocketFile> take_file() override { return std::move(file); }

  Descriptor socket;
  std::unique_ptr<SocketFile> file;
};

} // namespace

std::unique_ptr<SocketFile> SocketFile::take_over(const std::string& path) {
  struct stat file {};
  const bool is_there = ::lstat(path.c_str(), &file) == 0 && S_ISSOCK(file.st_mode);
  return is_there ? std::make_unique<BoundFile>(path, file) : nullptr;
}

Result<std::unique_ptr<UnixSocket>> UnixSocket::bind(const std::string& path, Type type,
                                                     std::uint32_t mode) try {
  SocketAddress address(path, (type == Type::stream ? "cannot listen on " : "cannot bind ") + path,
                        PathAccess::listen);
  if (const auto place = CheckedPath::of(AT_FDCWD, path, CheckedPath::LastLink::stays);
      place.status() == BH_ERROR_DENIED) {
    return place.error();
  }
  address.lock_directory();
  address.remove_stale_file();
  auto opened = std::make_unique<OpenUnixSocket>();
  opened->socket = new_unix_socket(type);
  address.check(static_cast<bool>(opened->socket));
  // The file gets the socket's mode minus the umask, so it is never open to more than `mode` says.
  ::fchmod(opened->socket.get(), mode);
  struct stat file {};
  address.check(address.bind(opened->socket) && ::lstat(path.c_str(), &file) == 0);
  opened->file = std::make_unique<BoundFile>(path, file);
  address.check((file.st_mode & 0777U) == mode || set_socket_mode(path, mode));
  address.check(type == Type::datagram || ::listen(opened->socket.get(), 65535) == 0);
  return std::unique_ptr<UnixSocket>(std::move(opened));
} catch (const bh::Exception& failure) {
  return failure.error();
}

Result<std::unique_ptr<UnixSocket>> UnixSocket::connect(const std::string& path, Type type) try {
  const SocketAddress address(path, "cannot connect to " + path, PathAccess::connect);
  auto opened = std::make_unique<OpenUnixSocket>();
  opened->socket = new_unix_socket(type);
  address.check(opened->socket && address.connect(opened->socket));
  return std::unique_ptr<UnixSocket>(std::move(opened));
} catch (const bh::Exception& failure) {
  return failure.error();
}

Result<bh_unix_peer> unix_peer(std::intptr_t socket) {
  int family = 0;
  socklen_t family_size = sizeof family;
  ucred peer{};
  socklen_t size = sizeof peer;
  if (::getsockopt(static_cast<int>(socket), SOL_SOCKET, SO_DOMAIN, &family, &family_size) != 0 ||
      family != AF_UNIX ||
      ::getsockopt(static_cast<int>(socket), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) {
    return Error{BH_ERROR_ARGUMENT, "it is not the connection of a Unix socket"};
  }
  return bh_unix_peer{static_cast<std::uint32_t>(peer.pid), peer.uid, peer.gid};
}

} // namespace bulkhead::os
