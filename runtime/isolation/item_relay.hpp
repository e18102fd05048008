// Carries the items of calls across the channel, and their credit back. The host and the helper
// each have one.
//
// For each stream it stands in for the side that is in the other process. It passes each item on in
// its turn, so none is overtaken. The writer gets the credit for it only when the real reader has
// taken it, so one window bounds all that is on the way.
#pragma once

#include "isolation/wire.hpp"
#include "services/call_stream.hpp"

namespace bulkhead {

using SendMessage = std::function<void(MessageType, std::initializer_list<View>)>;

class ItemRelay : Pinned {
public:
  // The side that a message is for.
  enum class Role : std::uint8_t { caller, provider };

  ItemRelay(TimerQueue& timers, SendMessage send)
      : send_(std::move(send)), late_credit_(timers, [this] { return_all_credit(); }) {}

  // Makes `side` stand in for a side in the other process. `id` is the call's in the messages.
  void relay(StreamSide& side, Role role, std::uint64_t id);

  // Takes the messages item, items_finished and credit. Their first fields are an id and a Role.
  static bool is_its_own(const Frame& frame);
  static void receive(const Frame& frame, StreamSide& side, SenderId sender);

private:
  class RelayedEnd;

  void return_all_credit();

  SendMessage send_;

  // The streams that have credit to return, and the memory that it stands for.
  List<RelayedEnd> owing_;
  std::size_t owed_memory_ = 0;
  Timer late_credit_;
};

} // namespace bulkhead
