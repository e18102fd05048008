#include "isolation/handover_relay.hpp"

namespace bulkhead {

void HandoverRelay::save(Module::Saved saved) {
  saved_ = std::move(saved);
  shortage_.reset();
  helper_.expect_sockets(os::most_passed_sockets);
  helper_.send(MessageType::save, {number_field(++round_)});
}

// Sockets that were on their way are still taken, and closed.
void HandoverRelay::cancel_save() {
  saved_ = nullptr;
  taken_ = {};
  helper_.send(MessageType::cancel_save, {});
}

Result<void> HandoverRelay::give(const Handover& handover) {
  helper_.send(MessageType::state, {handover.state});
  for (const KeptListener& listener : handover.listeners) {
    if (Result<void> sent = helper_.send_with_socket(
            MessageType::listener, {text_field(listener.address), number_field(listener.number)},
            listener.socket.native());
        !sent) {
      return sent;
    }
  }
  return {};
}

// A full table here is no fault of the helper's. It fails this upgrade, and no more.
void HandoverRelay::take_listener(const Frame& frame) {
  Result<os::OwnedSocket> socket = helper_.take_socket();
  if (socket.status() != BH_ERROR_DESCRIPTORS) {
    socket.check();
  }
  if (!saved_ || frame.number(2) != round_) {
    return;
  }
  if (!socket) {
    shortage_ = socket.error();
    taken_ = {};
  } else if (!shortage_) {
    taken_.listeners.push_back({std::string(frame.text(0)), frame.number(1), *std::move(socket)});
  }
}

bool HandoverRelay::receive(const Frame& frame) {
  if (frame.type() == MessageType::listener) {
    take_listener(frame);
    return true;
  }
  if (frame.type() != MessageType::saved) {
    return false;
  }
  if (!saved_ || frame.number(0) != round_) {
    return true;
  }
  helper_.expect_sockets(0);
  ++round_;
  taken_.state = frame.value(2);
  const std::optional<Error> error = shortage_ ? shortage_ : frame.error(1);
  Handover taken = std::exchange(taken_, {});
  std::exchange(saved_, nullptr)(error ? Result<Handover>(*error) : std::move(taken));
  return true;
}

} // namespace bulkhead
