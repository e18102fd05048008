#include "stream/unix_opening.hpp"

#include "os/location.hpp"
#include "stream/datagram_socket.hpp"
#include "stream/listener.hpp"
#include "work/job.hpp"

namespace bulkhead {
namespace {

// The socket, and its directory.
constexpr std::uint32_t unix_opening_descriptors = 2;

constexpr std::uint32_t private_socket_mode = 0600;

class UnixOpening final : public Job {
public:
  UnixOpening(Compartment& owner, UnixSocketArguments arguments, bh_resource_fn done, void* user)
      : Job(owner), arguments_(std::move(arguments)), done_(done), user_(user) {}

  void start() {
    arguments_.path = *os::absolute_path(arguments_.path);
    if (binds()) {
      inherited_ = owner().part<PluginListeners>().take_inherited(address());
    }
    submit(SlotKind::job, unix_opening_descriptors, arguments_.wait_ms);
  }

private:
  [[nodiscard]] bool binds() const { return arguments_.role == UnixSocketArguments::Role::bind; }

  [[nodiscard]] bool is_for_datagrams() const {
    return arguments_.type == os::UnixSocket::Type::datagram;
  }

  [[nodiscard]] std::string address() const {
    return (is_for_datagrams() ? "unix datagrams:" : "unix:") + arguments_.path;
  }

  Result<void> work() override {
    // An upgrade has brought the socket. If its file has gone, no client could reach it.
    file_ = !inherited_.empty() ? os::SocketFile::take_over(arguments_.path) : nullptr;
    if (file_) {
      return {};
    }
    const std::uint32_t mode = arguments_.mode != 0 ? arguments_.mode : private_socket_mode;
    socket_ = binds() ? *os::UnixSocket::bind(arguments_.path, arguments_.type, mode)
                      : *os::UnixSocket::connect(arguments_.path, arguments_.type);
    return {};
  }

  void worked(Result<void> result) override {
    try {
      if (result) {
        resource_ = owner().adopt(make_resource());
      }
    } catch (const std::bad_alloc&) {
      result = bh::current_error();
    }
    file_.reset();
    socket_.reset();
    finish(std::move(result));
  }

  std::unique_ptr<Resource> make_resource() {
    std::unique_ptr<os::Channel> channel;
    if (file_) {
      channel = os::adopt_socket(owner().loop(), std::move(inherited_.front().socket));
    } else {
      channel = socket_->take_channel(owner().loop());
      file_ = socket_->take_file();
    }
    if (is_for_datagrams()) {
      const auto role =
          binds() ? DatagramSocket::Role::bound_unix : DatagramSocket::Role::connected_unix;
      return std::make_unique<DatagramSocket>(
          owner(), role, binds() ? address() : "",
          ListeningSocket{slots.split(SlotKind::socket, 1), std::move(channel)}, std::move(file_));
    }
    if (!binds()) {
      return std::make_unique<Stream>(owner(), slots.split(SlotKind::socket, 1), std::move(channel),
                                      Stream::Directions{});
    }
    std::vector<ListeningSocket> sockets;
    sockets.push_back({slots.split(SlotKind::listener, 1), std::move(channel)});
    return std::make_unique<Listener>(owner(), address(), std::move(sockets), std::move(file_));
  }

  void deliver(const bh_error* error) override { done_(user_, error, resource_); }

  UnixSocketArguments arguments_;
  bh_resource_fn done_;
  void* user_;
  std::unique_ptr<os::UnixSocket> socket_;
  std::vector<KeptListener> inherited_;
  std::unique_ptr<os::SocketFile> file_;
  bh_handle resource_ = BH_NO_HANDLE;
};

} // namespace

Result<void> open_unix_socket(Compartment& owner, UnixSocketArguments arguments,
                              bh_resource_fn done, void* user, bh_handle* operation) {
  if (arguments.path.empty() || arguments.mode > 0777) {
    return Error{BH_ERROR_ARGUMENT, "it needs a path, and a mode of at most 0777"};
  }
  return owner.begin<UnixOpening>(operation, std::move(arguments), done, user);
}

} // namespace bulkhead
