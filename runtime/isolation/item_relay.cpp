#include "isolation/item_relay.hpp"

#include <algorithm>
#include <typeinfo>

namespace bulkhead {
namespace {

// A writer is woken at half the window. Each quarter is returned, so that two relays in a row hold
// back less than that half.
constexpr std::size_t credit_worth_a_message = BH_ITEMS_WINDOW / 4;

// Until its credit is back, an item counts against its caller's limit. Many idle streams must not
// fill that with items which are long gone.
constexpr std::size_t most_owed_memory = std::size_t{1} << 20U;

} // namespace

class ItemRelay::RelayedEnd final : public StreamEnd, public Link<RelayedEnd>, Task {
public:
  // `there` is the role of the side that stands in for this process in the other.
  RelayedEnd(ItemRelay& relay, StreamSide& side, std::uint64_t id, Role there)
      : relay_(relay), side_(side), id_(id), there_(there) {}

  void take_item(View item, SenderId sender) {
    if (uncredited_ >= BH_ITEMS_WINDOW) {
      Frame::refuse("it sent an item without credit");
    }
    const Result<ItemCost> cost = side_.send(item, sender);
    if (cost) {
      uncredited_ += cost->credit;
    } else if (cost.status() != BH_ERROR_STALE && cost.status() != BH_ERROR_OVERFLOW) {
      Frame::refuse("an item was refused: " + cost.error().reason);
    }
  }

  void take_credit(const Frame& frame) {
    const ItemCost cost{frame.number(2, outstanding_.credit), frame.number(3, outstanding_.memory)};
    // A reader that returned the credit alone could use up its caller's limit with one stream.
    if (outstanding_.memory - cost.memory > outstanding_.credit - cost.credit) {
      Frame::refuse("it returned credit for items that it has kept");
    }
    outstanding_ -= cost;
    side_.give_back(cost);
  }

  void return_credit_soon() {
    stop_owing();
    side_.owner().defer(*this);
  }

private:
  [[nodiscard]] bool accepts_items() const override { return true; }
  [[nodiscard]] bool keeps_deadline() const override { return false; }
  void provider_answered() override {} // the answer follows the items at once

  void receive(View item, ItemCost cost) override {
    outstanding_ += cost;
    send(MessageType::item, item);
  }
  void receive_finish() override { send(MessageType::items_finished); }

  void items_taken(ItemCost cost, std::size_t) override {
    owed_ += cost;
    if (Link<Task>::linked()) {
      return; // it is about to be returned
    }
    relay_.owing_.push_back(*this);
    relay_.owed_memory_ += cost.memory;
    if (relay_.owed_memory_ > most_owed_memory) {
      relay_.return_all_credit();
    } else if (owed_.credit >= credit_worth_a_message) {
      return_credit_soon();
    } else if (!relay_.late_credit_.running()) {
      relay_.late_credit_.start(longest_credit_delay_ms);
    }
  }

  void stop_owing() {
    if (Link<RelayedEnd>::linked()) {
      Link<RelayedEnd>::unlink();
      relay_.owed_memory_ -= owed_.memory;
    }
  }

  void run() override {
    const ItemCost cost = std::exchange(owed_, {});
    uncredited_ -= cost.credit;
    send(MessageType::credit, number_field(cost.credit), number_field(cost.memory));
  }

  void close() override {
    stop_owing();
    Link<Task>::unlink();
  }

  void send(MessageType type, View first = {}, View second = {}) const {
    side_.owner().enter([&] {
      relay_.send_(type, {number_field(id_), number_field(static_cast<std::uint64_t>(there_)),
                          first, second});
    });
  }

  ItemRelay& relay_;
  StreamSide& side_;
  std::uint64_t id_;
  Role there_;
  ItemCost outstanding_;       // sent, and not credited yet
  std::size_t uncredited_ = 0; // received, and not credited yet
  ItemCost owed_;              // the part of that which the reader has taken
};

void ItemRelay::return_all_credit() {
  owing_.for_each([](RelayedEnd& each) { each.return_credit_soon(); });
}

void ItemRelay::relay(StreamSide& side, Role role, std::uint64_t id) {
  const Role there = role == Role::caller ? Role::provider : Role::caller;
  side.relay_through(std::make_unique<RelayedEnd>(*this, side, id, there));
}

bool ItemRelay::is_its_own(const Frame& frame) {
  return frame.type() == MessageType::item || frame.type() == MessageType::items_finished ||
         frame.type() == MessageType::credit;
}

void ItemRelay::receive(const Frame& frame, StreamSide& side, SenderId sender) {
  StreamEnd& end = side.end();
  if (typeid(end) != typeid(RelayedEnd)) {
    Frame::refuse("a message is about a stream that was never relayed");
  }
  auto& relayed = static_cast<RelayedEnd&>(end);
  if (frame.type() == MessageType::item) {
    relayed.take_item(frame.value(2), sender);
  } else if (frame.type() == MessageType::credit) {
    relayed.take_credit(frame);
  } else if (side.finish(sender).status() == BH_ERROR_STATE) {
    Frame::refuse("it finished items that it could not finish");
  }
}

} // namespace bulkhead
