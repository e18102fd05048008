#include "stream/listener.hpp"

#include "os/socket.hpp"

namespace bulkhead {
namespace {

constexpr std::uint32_t accept_retry_ms = 50;

} // namespace

class Listener::Accepting final : public Acquisition, public Link<Accepting> {
public:
  Accepting(Compartment& owner, Listener& listener, bh_resource_fn done, void* user)
      : Acquisition(owner, done, user), listener_(listener) {}

  void start() {
    listener_.accepts_.push_back(*this);
    listener_.resume();
  }

  void cancel() override {
    Link<Accepting>::unlink();
    Operation::cancel();
    listener_.resume();
  }

private:
  Listener& listener_;
};

Listener::Listener(Compartment& owner, std::string address, std::vector<ListeningSocket> sockets,
                   std::unique_ptr<os::SocketFile> file)
    : Resource(owner), all_(owner.part<PluginListeners>()), address_(std::move(address)),
      sockets_(std::move(sockets)), file_(std::move(file)), request_(owner.quota),
      retry_(owner.loop().timers(), [this] { resume(); }) {
  all_.open.push_back(*this);
}

Result<void> Listener::accept(bh_resource_fn done, void* user, bh_handle* operation) {
  return owner().begin<Accepting>(operation, *this, done, user);
}

std::vector<std::intptr_t> Listener::native_sockets() const {
  std::vector<std::intptr_t> natives;
  natives.reserve(sockets_.size());
  for (const ListeningSocket& socket : sockets_) {
    natives.push_back(socket.channel->native());
  }
  return natives;
}

void Listener::close_other_addresses() {
  sockets_.resize(1);
}

void Listener::keep_file() {
  if (file_) {
    file_->keep();
  }
}

void Listener::resume() {
  if (!takes_clients()) {
    request_.withdraw();
    asking_ = false;
  }
  for (const ListeningSocket& socket : sockets_) {
    socket.channel->await(takes_clients() && !asking_ && !retry_.running(), false, ready_);
  }
}

void Listener::client_waits() {
  if (takes_clients() && !std::exchange(asking_, true)) {
    request_.ask(SlotKind::socket, 1, BH_FOREVER, [this](Result<Slots> slot) {
      asking_ = false;
      slot ? take_client(std::move(*slot)) : accepts_.pop_front().finish(slot.error());
      resume();
    });
  }
  resume();
}

// Null if no client waits.
Result<std::unique_ptr<os::Channel>> Listener::next_client() {
  for (std::size_t tried = 0; tried < sockets_.size(); ++tried) {
    last_socket_ = (last_socket_ + 1) % sockets_.size();
    auto client = os::accept_from(owner().loop(), *sockets_[last_socket_].channel);
    if (!client || *client) {
      return client;
    }
  }
  return std::unique_ptr<os::Channel>();
}

void Listener::take_client(Slots slot) {
  auto client = next_client();
  if (client.status() == BH_ERROR_DESCRIPTORS) {
    owner().shared().audit.check_soon();
    retry_.start(accept_retry_ms);
  } else if (!client) {
    accepts_.pop_front().finish(client.error());
  } else if (*client) {
    auto stream = std::make_unique<Stream>(owner(), std::move(slot), std::move(*client),
                                           Stream::Directions{});
    stream->connection_token = all_.connection_token;
    accepts_.pop_front().yield(std::move(stream));
  }
}

void Listener::on_release() {
  accepts_.for_each([](Accepting& accept) { accept.cancel(); });
  Link<Listening>::unlink();
  ready_.unlink();
  retry_.stop();
  if (all_.are_handed_over) {
    keep_file();
  }
  file_.reset();
  sockets_.clear();
}

} // namespace bulkhead
