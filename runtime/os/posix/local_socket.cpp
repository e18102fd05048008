#include "os/local_socket.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <atomic>
#include <system_error>
#include <vector>

#include "os/error.hpp"
#include "os/posix/kernel.hpp"
#include "os/posix/private_thread.hpp"
#include "os/posix/socket_route.hpp"
#include "os/posix/thread_descriptor.hpp"
#include "os/raw_file.hpp"

namespace bulkhead::os {
namespace {

ThreadDescriptor make_unix_socket() {
  return ThreadDescriptor(
      kernel(SYS_socket, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
}

// bind(2) or connect(2). Gives an errno, or 0. An address holds 107 bytes, so a longer path is
// reached through a descriptor of its directory.
int call_with_socket_path(long call, const ThreadDescriptor& socket, std::string path) {
  sockaddr_un address{};
  address.sun_family = AF_UNIX;
  ThreadDescriptor directory;
  if (path.size() >= sizeof address.sun_path) {
    const std::string holder = raw::directory_of(path);
    directory = ThreadDescriptor(kernel(SYS_openat, AT_FDCWD, holder.c_str(), O_PATH | O_CLOEXEC));
    if (!directory) {
      return errno;
    }
    path = fmt::format("/proc/thread-self/fd/{}/{}", directory.get(), raw::name_of(path));
  }
  if (path.size() >= sizeof address.sun_path) {
    return ENAMETOOLONG;
  }
  path.copy(address.sun_path, path.size());
  return kernel(call, socket.get(), &address, sizeof address) < 0 ? errno : 0;
}

void poll_for(std::span<pollfd> sources, std::uint32_t timeout_ms) {
  timespec timeout{timeout_ms / 1000, timeout_ms % 1000 * 1'000'000L};
  kernel(SYS_ppoll, sources.data(), sources.size(), &timeout, 0, 0);
}

class UnixConnection final : public LocalConnection {
public:
  enum class End { client, listener };

  UnixConnection(ThreadDescriptor socket, End end) : socket_(std::move(socket)), end_(end) {}

  std::optional<std::size_t> read(std::span<char> buffer) override {
    const long count = kernel(SYS_read, socket_.get(), buffer.data(), buffer.size());
    return count == 0 ? std::nullopt : count_of(count);
  }

  std::optional<std::size_t> write(std::string_view bytes) override {
    return count_of(
        kernel(SYS_sendto, socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL, 0, 0));
  }

  bool is_writing() override { return false; }

  void wait(bool to_write, std::uint32_t timeout_ms) override {
    pollfd source = as_source(to_write);
    poll_for({&source, 1}, timeout_ms);
  }

  [[nodiscard]] bool client_is_entitled() const override {
    const std::optional<uid_t> peer = peer_user();
    return peer && (*peer == ::geteuid() || (end_ == End::listener ? *peer : ::geteuid()) == 0);
  }

  [[nodiscard]] std::optional<uid_t> peer_user() const {
    ucred peer{};
    socklen_t size = sizeof peer;
    return kernel(SYS_getsockopt, socket_.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0
               ? std::optional(peer.uid)
               : std::nullopt;
  }

  [[nodiscard]] pollfd as_source(bool to_write) const {
    return {socket_.get(), static_cast<short>(POLLIN | (to_write ? POLLOUT : 0)), 0};
  }

private:
  static std::optional<std::size_t> count_of(long result) {
    if (result < 0 && errno != EAGAIN) {
      return std::nullopt;
    }
    return result < 0 ? 0 : result;
  }

  ThreadDescriptor socket_;
  End end_;
};

// Its first thread owns the table, and writes the doorbell for threads outside it. So not even the
// doorbell takes a descriptor from the plugins.
class UnixListener final : public LocalListener {
public:
  explicit UnixListener(std::unique_ptr<PrivateThread> first) : first_(std::move(first)) {}

  ~UnixListener() override {
    try {
      first_->run([this] {
        socket_ = ThreadDescriptor();
        doorbell_ = ThreadDescriptor();
      });
    } catch (const std::bad_alloc&) {
      // These numbers must not be closed in the caller's table. They end with their own.
      std::construct_at(&socket_);
      std::construct_at(&doorbell_);
    }
  }

  void run(const std::function<void()>& function) override { first_->run(function); }

  // A new thread inherits the descriptor table, the signal mask and the name of its creator.
  Result<std::thread> start_thread(std::function<void()> body) override {
    Result<std::thread> started = Error{BH_ERROR_MEMORY, "out of memory"};
    first_->run([&] {
      try {
        started = std::thread(std::move(body));
      } catch (const std::system_error& failure) {
        started = system_error(failure.code().value(), "cannot start a thread");
      }
    });
    return started;
  }

  Result<void> listen(const std::string& path) override {
    if (!doorbell_) {
      doorbell_ = ThreadDescriptor(kernel(SYS_eventfd2, 0, EFD_CLOEXEC | EFD_NONBLOCK));
    }
    ThreadDescriptor socket = doorbell_ ? make_unix_socket() : ThreadDescriptor();
    // Linux gives the file the mode that the socket has before it is bound.
    int failure = !socket || kernel(SYS_fchmod, socket.get(), S_IRUSR | S_IWUSR) < 0
                      ? errno
                      : call_with_socket_path(SYS_bind, socket, path);
    if (failure == 0 && kernel(SYS_listen, socket.get(), SOMAXCONN) < 0) {
      failure = errno;
    }
    if (failure != 0) {
      return system_error(failure, "cannot listen at " + path);
    }
    socket_ = std::move(socket);
    return {};
  }

  std::unique_ptr<LocalConnection> accept() override {
    ThreadDescriptor client(kernel(SYS_accept4, socket_.get(), 0, 0, SOCK_CLOEXEC | SOCK_NONBLOCK));
    cannot_accept_ = !client && errno != EAGAIN;
    return client
               ? std::make_unique<UnixConnection>(std::move(client), UnixConnection::End::listener)
               : nullptr;
  }

  void wait(std::span<const Interest> interests, bool to_accept,
            std::uint32_t timeout_ms) override {
    // A client that cannot be accepted keeps the socket readable.
    std::vector<pollfd> sources{{doorbell_.get(), POLLIN, 0},
                                {to_accept && !cannot_accept_ ? socket_.get() : -1, POLLIN, 0}};
    for (const auto& [connection, to_write] : interests) {
      sources.push_back(static_cast<UnixConnection*>(connection)->as_source(to_write));
    }
    poll_for(sources, timeout_ms);
    std::uint64_t rings = 0;
    kernel(SYS_read, doorbell_.get(), &rings, sizeof rings);
  }

  void wake() override {
    if (ringing_.exchange(true)) {
      return;
    }
    try {
      first_->post([this] {
        ringing_ = false;
        const std::uint64_t one = 1;
        kernel(SYS_write, doorbell_.get(), &one, sizeof one);
      });
    } catch (const std::bad_alloc&) {
      ringing_ = false; // the wait ends by its timeout
    }
  }

  [[nodiscard]] std::uint32_t shared_descriptors() const override {
    return first_->shared_because() ? 2 : 0;
  }

private:
  ThreadDescriptor doorbell_;
  ThreadDescriptor socket_;
  bool cannot_accept_ = false;
  std::atomic<bool> ringing_ = false;
  std::unique_ptr<PrivateThread> first_; // last, so that it is joined first
};

// `path` is for messages.
Result<std::unique_ptr<UnixConnection>> connect_unix(const std::string& address,
                                                     const std::string& path) {
  ThreadDescriptor socket = make_unix_socket();
  const int failure = socket ? call_with_socket_path(SYS_connect, socket, address) : errno;
  if (failure == ECONNREFUSED || failure == ENOENT) {
    return Error{BH_ERROR_NOT_FOUND, "nobody listens at " + path};
  }
  if (failure != 0) {
    return system_error(failure, "cannot connect to " + path);
  }
  return std::make_unique<UnixConnection>(std::move(socket), UnixConnection::End::client);
}

Result<std::unique_ptr<UnixConnection>> connect_unix_as_root(const std::string& path) {
  const Result<SocketRoute> route = SocketRoute::walk(path);
  if (!route) {
    return route.error();
  }
  auto connection = connect_unix(route->pinned_path(), path);
  if (!connection) {
    return connection;
  }
  if (const std::optional<uid_t> listener = (*connection)->peer_user();
      !listener || !route->may_lead_to(*listener)) {
    return Error{BH_ERROR_CONFLICT,
                 path + " is in one user's hands, and leads to the socket of another",
                 "give --home the host's own directory, with no user's link on the way"};
  }
  return connection;
}

} // namespace

Result<std::unique_ptr<LocalConnection>> LocalConnection::connect(const std::string& path) {
  auto connection = ::geteuid() == 0 ? connect_unix_as_root(path) : connect_unix(path, path);
  if (!connection) {
    return connection.error();
  }
  return std::unique_ptr<LocalConnection>(*std::move(connection));
}

Result<std::unique_ptr<LocalListener>> LocalListener::create(int wake_descriptor) {
  auto first = PrivateThread::start("bh-control", {&wake_descriptor, wake_descriptor >= 0});
  if (!first) {
    return first.error();
  }
  return std::unique_ptr<LocalListener>(std::make_unique<UnixListener>(*std::move(first)));
}

} // namespace bulkhead::os
