#include "isolation/item_relay.hpp"

namespace bulkhead {

struct ItemRelay::Stream {
  const SendMessage& send;
  StreamSide& side;
  std::uint64_t id;
  Role there;                  // of the side that stands in for this process in the other
  std::size_t outstanding = 0; // sent, and not credited yet
  std::size_t uncredited = 0;  // received, and not credited yet

  static Stream& of(void* user) { return *static_cast<Stream*>(user); }

  void send_message(MessageType type, View field) const {
    send(type, {number_field(id), number_field(static_cast<std::uint64_t>(there)), field});
  }

  void pass_on(View item) {
    outstanding += item_cost(*measure_value(item));
    send_message(MessageType::item, item);
  }

  void take_credit(std::size_t cost) {
    outstanding -= cost;
    side.give_back(cost);
  }

  void take_item(View item) {
    if (uncredited >= BH_ITEMS_WINDOW) {
      Frame::refuse("it sent an item without credit");
    }
    const Result<std::size_t> cost = side.send(item);
    if (cost) {
      uncredited += *cost;
    } else if (cost.status() != BH_ERROR_STALE && cost.status() != BH_ERROR_OVERFLOW) {
      Frame::refuse("an item was refused: " + cost.error().reason);
    }
  }

  void return_credit() {
    if (const std::size_t cost = side.collect_credit(); cost != 0) {
      uncredited -= cost;
      send_message(MessageType::credit, number_field(cost));
    }
  }
};

void ItemRelay::stand_in(StreamSide& side, Role role, std::uint64_t id) {
  const Role there = role == Role::caller ? Role::provider : Role::caller;
  side.relay_state = std::make_shared<Stream>(Stream{send_, side, id, there});
  const bh_item_callbacks callbacks{
      .size = sizeof callbacks,
      .reserved = 0,
      .user = side.relay_state.get(),
      .item = [](void* user, const bh_value* item) { Stream::of(user).pass_on(item); },
      .finished =
          [](void* user) { Stream::of(user).send_message(MessageType::items_finished, {}); },
      .credit = [](void* user) { Stream::of(user).return_credit(); }};
  side.set_callbacks(&callbacks);
}

bool ItemRelay::is_its_own(const Frame& frame) {
  return frame.type() == MessageType::item || frame.type() == MessageType::items_finished ||
         frame.type() == MessageType::credit;
}

void ItemRelay::receive(const Frame& frame, StreamSide& side) {
  if (!side.relay_state) {
    Frame::refuse("a message is about a stream that was never relayed");
  }
  Stream& stream = Stream::of(side.relay_state.get());
  if (frame.type() == MessageType::item) {
    stream.take_item(frame.value(2));
  } else if (frame.type() == MessageType::credit) {
    stream.take_credit(frame.number(2, stream.outstanding));
  } else if (side.finish().status() == BH_ERROR_STATE) {
    Frame::refuse("it finished items that it could not finish");
  }
}

} // namespace bulkhead
