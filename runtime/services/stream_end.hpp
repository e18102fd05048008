// Who is at one side of a stream: a plugin's callbacks, or a relay to another process.
//
// Each side both reads and writes. isolation/item_relay.cpp has the relayed implementation.
#pragma once

#include <bulkhead/ext/items.h>

#include <algorithm>
#include <optional>

#include "base/result.hpp"
#include "base/task.hpp"
#include "base/timer.hpp"

namespace bulkhead {

class StreamSide;

// What items count for while they wait.
struct ItemCost {
  std::size_t credit = 0; // of their stream's window
  std::size_t memory = 0; // of their caller's limit. It is never more than `credit`

  static constexpr ItemCost of(std::size_t size) {
    constexpr std::size_t least_credit = 1024;
    constexpr std::size_t overhead = 160; // an StreamItem, and the allocator's headers
    const std::size_t credit = std::max(size, least_credit);
    return {credit, std::min(size + overhead, credit)};
  }

  void operator+=(ItemCost other) {
    credit += other.credit;
    memory += other.memory;
  }
  void operator-=(ItemCost other) {
    credit -= other.credit;
    memory -= other.memory;
  }
};

// Credit is passed on in batches, but never held back for longer than this. A reader may stop at
// any item until its writer has gone on, as when both sides send.
inline constexpr std::uint32_t longest_credit_delay_ms = 2;

class StreamEnd : Pinned {
public:
  virtual ~StreamEnd() = default;

  // ---- As the reader ----

  // Until it does, the items wait.
  [[nodiscard]] virtual bool accepts_items() const = 0;

  // The item goes on counting as waiting until its cost is passed to StreamSide::give_back.
  virtual void receive(View item, ItemCost cost) = 0;
  virtual void receive_finish() = 0;

  // ---- As the writer ----

  // The reader has taken items of that cost, and `still_waiting` of the window is in use.
  virtual void items_taken(ItemCost cost, std::size_t still_waiting) = 0;

  // The provider has answered, and the answer waits behind its items.
  virtual void provider_answered() = 0;

  // ---- As the caller ----

  // If not, the real caller's process ends the call at its timeout. An error from here would reach
  // that caller only after the items.
  [[nodiscard]] virtual bool keeps_deadline() const = 0;

  // The last call that it gets.
  virtual void close() = 0;
};

// The callbacks of ext/items.h.
class LocalStreamEnd final : public StreamEnd, Task {
public:
  explicit LocalStreamEnd(StreamSide& side) : side_(side) {}

  // Null removes them.
  void set_callbacks(const bh_item_callbacks* callbacks);

  // If there is none, the callback `credit` will say when there is.
  bool ask_for_credit();

  [[nodiscard]] bool accepts_items() const override { return has_callbacks_; }
  void receive(View item, ItemCost cost) override;
  void receive_finish() override;
  void items_taken(ItemCost cost, std::size_t still_waiting) override;
  void provider_answered() override { wake(); } // its next `send` tells it that the call is over
  [[nodiscard]] bool keeps_deadline() const override { return true; }
  void close() override { set_callbacks(nullptr); }

private:
  void wake();
  void run() override; // calls `credit`

  StreamSide& side_;
  bh_item_callbacks callbacks_{};
  bool has_callbacks_ = false;
  bool wants_credit_ = false;
  std::optional<Timer> late_wake_; // from when it first lacks credit
};

} // namespace bulkhead
