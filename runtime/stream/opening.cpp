#include "stream/opening.hpp"

#include "os/socket.hpp"
#include "stream/datagram_socket.hpp"
#include "stream/listener.hpp"
#include "stream/other_addresses.hpp"
#include "work/job.hpp"

namespace bulkhead {
namespace {

constexpr std::uint32_t lookup_descriptors = 2;
constexpr std::uint32_t socket_retry_ms = 20;
constexpr int socket_retries = 50;

// The port that the system picks for one address may be taken at another.
constexpr int most_ports_tried = 16;

std::string address_of(const SocketArguments& arguments) {
  std::string address = arguments.host + ":" + std::to_string(arguments.port);
  if (arguments.role == SocketArguments::Role::listen) {
    return address;
  }
  // A client binds to port 0, and may need its answers while it saves or stops.
  return arguments.role == SocketArguments::Role::bind_udp && arguments.port != 0 ? "udp " + address
                                                                                  : "";
}

// It runs as a job only if `host` is a name, which has to be looked up.
class Opening final : public Job {
public:
  Opening(Compartment& owner, SocketArguments arguments, bh_resource_fn done, void* user)
      : Job(owner), arguments_(std::move(arguments)), done_(done), user_(user) {}

  void start() {
    endpoints_ = *os::resolve(arguments_.host, arguments_.port, false);
    endpoints_.empty() ? submit(SlotKind::job, lookup_descriptors, arguments_.wait_ms)
                       : ask_for_slot();
  }

  void cancel() override {
    stop_connecting();
    Job::cancel();
  }

private:
  using Role = SocketArguments::Role;

  Result<void> work() override {
    endpoints_ = *os::resolve(arguments_.host, arguments_.port, true);
    return endpoints_.empty() ? Error{BH_ERROR_NOT_FOUND, arguments_.host + " has no address"}
                              : Result<void>();
  }

  void worked(Result<void> result) override {
    slots = {};
    if (!result || interrupted()) {
      return finish(result ? cancelled() : std::move(result));
    }
    ask_for_slot();
  }

  void ask_for_slot() {
    const bool listens = arguments_.role == Role::listen;
    slot_request_.ask(listens ? SlotKind::listener : SlotKind::socket, 1, arguments_.wait_ms,
                      [this](Result<Slots> slot) {
                        if (!slot) {
                          return finish(slot.error());
                        }
                        slots = std::move(*slot);
                        attempt();
                      });
  }

  Result<std::unique_ptr<os::Channel>> open(const os::Endpoint& endpoint) {
    switch (arguments_.role) {
    case Role::listen: return os::listen_on(owner().loop(), endpoint);
    case Role::bind_udp: return os::bind_datagrams(owner().loop(), endpoint);
    case Role::connect_udp: return os::connect_datagrams(owner().loop(), endpoint);
    default: return os::begin_connection(owner().loop(), endpoint);
    }
  }

  void attempt() {
    auto made = open(endpoints_[next_]);
    if (made.status() == BH_ERROR_DESCRIPTORS && retries_++ < socket_retries) {
      owner().shared().audit.check_soon();
      retry_.start(socket_retry_ms);
    } else if (!made) {
      try_next(made.error());
    } else if (arguments_.role == Role::listen) {
      finish_listening(std::move(*made));
    } else if (arguments_.role != Role::connect) {
      const auto role = arguments_.role == Role::bind_udp ? DatagramSocket::Role::bound_udp
                                                          : DatagramSocket::Role::connected_udp;
      yield(std::make_unique<DatagramSocket>(owner(), role, address_of(arguments_),
                                             ListeningSocket{std::move(slots), std::move(*made)}));
    } else {
      channel_ = std::move(*made);
      channel_->await(false, true, answered_);
    }
  }

  void finish_listening(std::unique_ptr<os::Channel> first) {
    auto sockets =
        listen_on_other_addresses(owner(), *first, std::span(endpoints_).subspan(next_ + 1));
    if (sockets) {
      sockets->insert(sockets->begin(), {std::move(slots), std::move(first)});
      return yield(
          std::make_unique<Listener>(owner(), address_of(arguments_), std::move(*sockets)));
    }
    first.reset();
    if (arguments_.port == 0 && ++ports_tried_ < most_ports_tried) {
      return attempt();
    }
    slots = {};
    finish(explained(sockets.error()));
  }

  void check_connection() {
    const Result<bool> made = os::connection_made(*channel_, endpoints_[next_]);
    channel_->await(false, made && !*made, answered_);
    if (!made) {
      channel_.reset();
      try_next(made.error());
    } else if (*made) {
      yield(std::make_unique<Stream>(owner(), std::move(slots), std::move(channel_),
                                     Stream::Directions{}));
    }
  }

  void try_next(const Error& error) {
    if (++next_ < endpoints_.size() && error.status != BH_ERROR_BUSY) {
      return attempt();
    }
    slots = {};
    finish(explained(error));
  }

  // During an upgrade the port stays taken, so trying again would only use up the start's time.
  [[nodiscard]] Error explained(const Error& error) const {
    const auto& listeners = owner().part<PluginListeners>();
    if (error.status != BH_ERROR_BUSY || !listeners.are_handed_over) {
      return error;
    }
    const std::string port = ":" + std::to_string(arguments_.port);
    for (const KeptListener& kept : listeners.inherited) {
      if (kept.address.ends_with(port)) {
        return {BH_ERROR_CONFLICT,
                error.reason + ", since the upgrade keeps the socket of " + kept.address,
                "use exactly that address, or restart the plugin in place of an upgrade"};
      }
    }
    return error;
  }

  void yield(std::unique_ptr<Resource> resource) {
    resource_ = owner().adopt(std::move(resource));
    finish();
  }

  void stop_connecting() {
    slot_request_.withdraw();
    retry_.stop();
    answered_.unlink();
    channel_.reset();
  }

  void deliver(const bh_error* error) override { done_(user_, error, resource_); }

  SocketArguments arguments_;
  bh_resource_fn done_;
  void* user_;
  std::vector<os::Endpoint> endpoints_;
  std::size_t next_ = 0;
  int retries_ = 0;
  int ports_tried_ = 0;
  SlotRequest slot_request_{owner().quota};
  Timer retry_{owner().loop().timers(), [this] { attempt(); }};
  FunctionTask answered_{[this] { check_connection(); }};
  std::unique_ptr<os::Channel> channel_;
  bh_handle resource_ = BH_NO_HANDLE;
};

} // namespace

Result<void> open_socket(Compartment& owner, SocketArguments arguments, bh_resource_fn done,
                         void* user, bh_handle* operation) {
  if (arguments.port > UINT16_MAX || arguments.host.empty()) {
    return Error{BH_ERROR_ARGUMENT, "it needs a host, and a port of at most 65535"};
  }
  const bool binds_udp = arguments.role == SocketArguments::Role::bind_udp;
  if ((binds_udp || arguments.role == SocketArguments::Role::listen) && owner.is_open()) {
    if (auto kept = owner.part<PluginListeners>().take_inherited(address_of(arguments));
        !kept.empty()) {
      return adopt_listener(owner, std::move(kept), binds_udp, arguments.wait_ms, done, user,
                            operation);
    }
  }
  return owner.begin<Opening>(operation, std::move(arguments), done, user);
}

} // namespace bulkhead
