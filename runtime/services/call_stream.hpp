// The items of one call, in both directions. ext/items.h has the rules.
//
// Each item is a task in its reader's run queue, in the writer's lane, so it keeps its order among
// that writer's calls, replies and events. If the reader has paused when that task runs, the item
// is set aside, and the lane goes on without it.
#pragma once

#include <bulkhead/ext/items.h>

#include <memory>

#include "compartment/compartment.hpp"
#include "value/packed.hpp"

namespace bulkhead {

class Call;
class CallStream;

// What an item of this size takes of a stream's window.
constexpr std::size_t item_cost(std::size_t size) {
  return size > 1024 ? size : 1024;
}

// The caller's or the provider's end of a stream, with the items that wait for it.
class StreamSide : Pinned {
public:
  explicit StreamSide(CallStream& stream) : stream_(stream) {}
  ~StreamSide();

  // ---- For the one whose side it is ----

  // Items wait until there are callbacks. Null removes them.
  void set_callbacks(const bh_item_callbacks* callbacks);
  void set_paused(bool paused);

  // If there is none, the callback `credit` will say when there is.
  bool ask_for_credit();

  // It does not look at the credit. Gives the item's cost.
  Result<std::size_t> send(View item);

  // No more items follow.
  Result<void> finish();

  // ---- For a relay, which stands in for a side in another process ----

  // What it keeps for this side. Items that it has passed on go on counting as waiting.
  std::shared_ptr<void> relay_state;

  // The reader in the other process has taken items of that cost.
  void give_back(std::size_t cost);

  // The cost of the items from it that the reader here has taken, since it last asked. The callback
  // `credit` says when that is worth a message.
  std::size_t collect_credit() { return std::exchange(other().taken_cost_, 0); }

private:
  friend class Call;
  friend class CallStream;

  struct Item final : Task, Link<Item> {
    explicit Item(StreamSide& to) : reader(to) {}
    void run() override { reader.take_turn(*this); }
    [[nodiscard]] bool has_had_its_turn() const { return !Link<Task>::linked(); }

    StreamSide& reader;
    PackedValue value;
  };

  [[nodiscard]] StreamSide& other() const;
  [[nodiscard]] bool is_callers() const;
  [[nodiscard]] bool can_deliver() const;
  void queue(Item& item);
  void give_turn(Item& item);
  void follow_dispatch(Compartment* provider, SenderId lane);
  void take_turn(const Item& item);
  void deliver_next();
  void deliver_all_now();
  void deliver_end();
  void go_on_later();
  Result<void> add_cost(std::size_t cost); // a failure has ended the call
  void wake_writer();

  // Drops what waits. No callback follows.
  void close();

  CallStream& stream_;
  Compartment* owner_ = nullptr; // null before the provider has the request, and after the end
  SenderId lane_ = no_sender;    // in which the other side's items arrive
  Compartment* dispatched_to_ = nullptr; // the provider, while the request is in its queue
  bh_item_callbacks callbacks_{};
  bool has_callbacks_ = false;
  bool was_accepted_ = false;
  bool paused_ = false;
  bool wants_credit_ = false;
  bool has_finished_ = false; // it sends no more
  std::size_t waiting_cost_ = 0;
  std::size_t taken_cost_ = 0; // if the writer is a relay
  List<Item> waiting_;
  List<Item> spare_; // so that an item allocates nothing
  Item end_{*this};  // follows the last item
  FunctionTask go_on_{[this] { deliver_next(); }};
  FunctionTask tell_of_credit_{
      [this] { owner_->enter([this] { callbacks_.credit(callbacks_.user); }); }};
};

// It is shared, since a callback for an item may bring about the end of its Call.
class CallStream : public std::enable_shared_from_this<CallStream>, Pinned {
public:
  CallStream(Call& call, std::uint32_t request_flags) : flags(request_flags), call_(call) {}

  const std::uint32_t flags; // of the bh_request
  StreamSide caller{*this};
  StreamSide provider{*this};
  Result<void> outcome; // the provider's answer, while it waits behind items

private:
  friend class StreamSide;
  Call& call_;
};

} // namespace bulkhead
