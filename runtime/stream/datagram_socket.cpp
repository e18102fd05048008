#include "stream/datagram_socket.hpp"

#include <cstring>

#include "os/socket.hpp"

namespace bulkhead {
namespace {

// A completed receive holds its buffer until it is delivered. Past this many, datagrams stay with
// the system.
constexpr std::uint32_t most_undelivered_datagrams = 16;

// After this many, the other plugins get a turn.
constexpr int sends_per_task = 16;

} // namespace

class DatagramSocket::Receiving final : public Operation, public Link<Receiving> {
public:
  Receiving(Compartment& owner, DatagramSocket& socket, std::uint32_t max_size, bh_datagram_fn done,
            void* user)
      : Operation(owner), socket_(socket), max_size_(std::min(max_size, BH_DATAGRAM_MAX_SIZE)),
        done_(done), user_(user) {}

  void start() {
    socket_.receives_.push_back(*this);
    owner().defer(socket_.pump_);
  }

  void cancel() override { end(cancelled()); }

  // Whether it has completed.
  bool attempt() {
    // Allocated only for the attempt, so that a receive which waits holds no buffer.
    buffer_ = std::make_unique_for_overwrite<char[]>(max_size_ + 1);
    const auto received = os::receive_datagram(*socket_.channel_, {buffer_.get(), max_size_});
    if (received && !*received) {
      buffer_.reset();
      return false;
    }
    received_ = received ? received->value_or(received_) : received_;
    buffer_[received_.size] = '\0';
    counted_by_ = socket_.handle();
    ++socket_.undelivered_;
    token_ = socket_.serves() ? socket_.all_.connection_token : nullptr;
    end(received ? Result<void>() : received.error());
    return true;
  }

private:
  void end(Result<void> result) {
    Link<Receiving>::unlink();
    finish(std::move(result));
  }

  void deliver(const bh_error* error) override {
    if (auto* const socket = owner().find<DatagramSocket>(counted_by_)) {
      socket->datagram_delivered();
    }
    const bh_datagram datagram{sizeof datagram,
                               received_.truncated ? std::uint32_t{BH_DATAGRAM_TRUNCATED} : 0U,
                               bh_bytes(buffer_.get(), received_.size), received_.sender};
    done_(user_, error, error == nullptr ? &datagram : nullptr);
  }

  DatagramSocket& socket_;
  std::uint32_t max_size_;
  bh_datagram_fn done_;
  void* user_;
  std::unique_ptr<char[]> buffer_;
  os::ReceivedDatagram received_;
  std::shared_ptr<const void> token_;   // so that an upgrade saves the state after the delivery
  bh_handle counted_by_ = BH_NO_HANDLE; // the socket, which may be released before the delivery
};

class DatagramSocket::Sending final : public Operation, public Link<Sending> {
public:
  Sending(Compartment& owner, DatagramSocket& socket, std::optional<os::Endpoint> to,
          std::string_view bytes, bh_done_fn done, void* user)
      : Operation(owner), socket_(socket), to_(std::move(to)), bytes_(bytes), done_(done),
        user_(user) {}

  void start() {
    socket_.queued_bytes_ += bytes_.size();
    socket_.sends_.push_back(*this);
    owner().defer(socket_.pump_);
  }

  void cancel() override { end(cancelled()); }

  // Whether it has completed.
  bool attempt() {
    const Result<bool> sent = os::send_datagram(*socket_.channel_, bytes_, to_ ? &*to_ : nullptr);
    if (!sent || *sent) {
      end(sent ? Result<void>() : sent.error());
    }
    return finished();
  }

private:
  void end(Result<void> result) {
    Link<Sending>::unlink();
    socket_.queued_bytes_ -= bytes_.size();
    // They are no longer counted, so they must not wait for the delivery.
    std::string().swap(bytes_);
    finish(std::move(result));
  }

  void deliver(const bh_error* error) override { done_(user_, error); }

  DatagramSocket& socket_;
  std::optional<os::Endpoint> to_;
  std::string bytes_;
  bh_done_fn done_;
  void* user_;
};

DatagramSocket::DatagramSocket(Compartment& owner, Role role, std::string address,
                               ListeningSocket socket, std::unique_ptr<os::SocketFile> file)
    : Resource(owner), all_(owner.part<PluginListeners>()), role_(role),
      address_(std::move(address)), slot_(std::move(socket.slot)),
      channel_(std::move(socket.channel)), file_(std::move(file)) {
  if (serves()) {
    all_.open.push_back(*this);
  }
}

Result<void> DatagramSocket::receive(std::uint32_t max_size, bh_datagram_fn done, void* user,
                                     bh_handle* operation) {
  if (role_ == Role::connected_unix || max_size == 0) {
    return Error{BH_ERROR_ARGUMENT, "the socket only sends, or `max_size` is 0"};
  }
  return owner().begin<Receiving>(operation, *this, max_size, done, user);
}

Result<void> DatagramSocket::send(const bh_address* to, std::string_view bytes, bh_done_fn done,
                                  void* user, bh_handle* operation) {
  if (role_ == Role::bound_unix) {
    return Error{BH_ERROR_ARGUMENT, "the socket only receives"};
  }
  if ((to != nullptr) != (role_ == Role::bound_udp)) {
    return Error{BH_ERROR_ARGUMENT,
                 "a socket that is bound needs an address, and one that is connected takes none"};
  }
  if (bytes.size() > BH_DATAGRAM_MAX_SIZE) {
    return Error{BH_ERROR_TOO_LARGE, "a datagram may have at most 256 KiB"};
  }
  if (queued_bytes_ + bytes.size() > BH_DATAGRAM_QUEUE_SIZE) {
    return Error{BH_ERROR_OVERFLOW, "more than 16 MiB would wait to be sent", {}, true};
  }
  std::optional<os::Endpoint> endpoint;
  if (to != nullptr) {
    const std::string host(to->host, ::strnlen(to->host, sizeof to->host));
    const std::vector<os::Endpoint> found = *os::resolve(host, to->port, false);
    if (found.empty() || to->port > UINT16_MAX) {
      return Error{BH_ERROR_ARGUMENT, "the address must be numeric, with a port of at most 65535"};
    }
    endpoint = found.front();
  }
  return owner().begin<Sending>(operation, *this, std::move(endpoint), bytes, done, user);
}

Result<bh_address> DatagramSocket::local_address() const {
  return os::socket_address(channel_->native(), false);
}

void DatagramSocket::pump() {
  int sent = 0;
  while (sent < sends_per_task && !sends_.empty() && sends_.front().attempt()) {
    ++sent;
  }
  if (sent == sends_per_task) {
    owner().defer(pump_);
  }
  while (wants_to_receive() && receives_.front().attempt()) {
  }
  channel_->await(wants_to_receive(), !sends_.empty(), pump_);
}

bool DatagramSocket::wants_to_receive() const {
  return !receives_.empty() && undelivered_ < most_undelivered_datagrams &&
         !(all_.paused && serves());
}

void DatagramSocket::datagram_delivered() {
  if (undelivered_-- == most_undelivered_datagrams) {
    owner().defer(pump_);
  }
}

void DatagramSocket::on_release() {
  receives_.for_each([](Receiving& receiving) { receiving.cancel(); });
  sends_.for_each([](Sending& sending) { sending.cancel(); });
  pump_.unlink();
  Link<Listening>::unlink();
  if (file_ && all_.are_handed_over) {
    file_->keep();
  }
  file_.reset();
  channel_.reset();
  slot_ = {};
}

} // namespace bulkhead
