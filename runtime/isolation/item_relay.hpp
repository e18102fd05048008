// Carries the items of calls across the channel, and their credit back. The host and the helper
// each have one.
//
// For each stream it stands in for the side that is in the other process. It sends no more than a
// window ahead, and the other relay returns that credit only while its own reader keeps up. Once
// the provider has answered, what is left follows at once.
#pragma once

#include "isolation/wire.hpp"
#include "services/call_stream.hpp"

namespace bulkhead {

using SendMessage = std::function<void(MessageType, std::initializer_list<View>)>;

class ItemRelay : Pinned {
public:
  // The side that a message is for.
  enum class Role : std::uint8_t { caller, provider };

  // Only a helper trusts the other side to keep within its credit.
  ItemRelay(SendMessage send, bool trusts_credit)
      : send_(std::move(send)), trusts_credit_(trusts_credit) {}

  // Makes `side` stand in for a side in the other process. `id` is the call's in the messages.
  void stand_in(StreamSide& side, Role role, std::uint64_t id);

  // Takes the messages item, items_finished and credit. Their first fields are an id and a Role.
  static bool is_its_own(const Frame& frame);
  static void receive(const Frame& frame, StreamSide& side);

private:
  struct Stream;

  SendMessage send_;
  bool trusts_credit_;
};

} // namespace bulkhead
