// The items of one call, in both directions. ext/items.h has the rules.
//
// Each item is a task in its reader's run queue, in the writer's lane, so it keeps its order among
// that writer's calls, replies and events. If the reader has paused when that task runs, the item
// is set aside, and the lane goes on without it.
#pragma once

#include <memory>

#include "services/party.hpp"
#include "services/stream_end.hpp"
#include "services/stream_item.hpp"

namespace bulkhead {

class Call;
class CallStream;

// The caller's or the provider's side of a stream, with the items that wait for it.
class StreamSide : Pinned {
public:
  explicit StreamSide(CallStream& stream);
  ~StreamSide();

  // ---- For the one whose side it is ----

  [[nodiscard]] Party& owner() const { return *owner_; }
  [[nodiscard]] LocalStreamEnd& local() { return local_; }
  [[nodiscard]] StreamEnd& end() const { return *end_; }

  // Puts a relay in the place of the local end.
  void relay_through(std::unique_ptr<StreamEnd> relay);

  // Its end has begun to accept items.
  void accept();
  void set_paused(bool paused);

  // Its end has taken items of that cost.
  void give_back(ItemCost cost);

  [[nodiscard]] bool has_credit() const { return other().waiting_cost_.credit < BH_ITEMS_WINDOW; }

  // It does not look at the credit. The item waits in the lane of `sender`.
  Result<ItemCost> send(View item, SenderId sender);

  // No more items follow.
  Result<void> finish(SenderId sender);

  // ---- For its call ----

  // The provider has the request.
  void open(Party& owner) { owner_ = &owner; }

  // The items that a caller sends before that take their places behind the dispatch.
  void follow_dispatch(Party* provider, SenderId lane);

  // It goes to another provider. No item has been sent either way.
  void reopen_later() { close(); }

  [[nodiscard]] bool has_waiting_items() const { return !waiting_.empty(); }
  void deliver_all_now();

private:
  friend class CallStream;
  friend struct StreamItem;

  [[nodiscard]] StreamSide& other() const;
  [[nodiscard]] bool is_callers() const;
  [[nodiscard]] bool can_deliver() const;
  void queue(StreamItem& item, SenderId sender);
  void give_turn(StreamItem& item);
  void take_turn(const StreamItem& item);
  void deliver_next();
  void deliver_last();
  void go_on_later();
  bool add_cost(ItemCost cost); // false if the caller's limit has no room
  Error overflow();             // ends the call for that reason

  // Drops what waits. No callback follows.
  void close();

  CallStream& stream_;
  Party* owner_ = nullptr;         // null before the provider has the request, and after the end
  Party* dispatched_to_ = nullptr; // the provider, while the request is in its queue
  SenderId lane_ = no_sender;      // in which the other side's items arrive
  LocalStreamEnd local_{*this};
  std::unique_ptr<StreamEnd> relay_;
  StreamEnd* end_ = &local_;
  bool was_accepted_ = false;
  bool paused_ = false;
  bool has_finished_ = false; // it sends no more
  ItemCost waiting_cost_;
  List<StreamItem> waiting_;
  StreamItem last_; // follows the items: the caller's `finish`, or the provider's answer
  FunctionTask go_on_{[this] { deliver_next(); }};
};

// It is shared, since a callback for an item may bring about the end of its Call.
class CallStream : public std::enable_shared_from_this<CallStream>, Pinned {
public:
  CallStream(Call& call, SpareItems& spare_items, Party& its_caller, std::uint32_t flags,
             const bh_item_callbacks& callbacks);

  StreamSide caller{*this};
  StreamSide provider{*this};

  [[nodiscard]] std::uint32_t flags() const { return flags_; } // of the bh_request
  [[nodiscard]] bool caller_sends_items() const { return (flags_ & BH_REQUEST_SENDS_ITEMS) != 0; }
  [[nodiscard]] bool provider_has_ignored_items() const {
    return caller_sends_items() && !provider.was_accepted_;
  }

  // Neither side can send from now on.
  void provider_answered();

  // The call ends with this once the caller has taken the items that wait for it.
  void queue_answer(Result<void> outcome, SenderId lane);

  void close();

private:
  friend class StreamSide;

  Call& call_;
  SpareItems& spare_items_;
  const std::uint32_t flags_;
  Result<void> outcome_;
};

// Null unless the handle is the party's operation or request of a call with items.
StreamSide* find_stream(const Compartment& party, bh_handle handle);

} // namespace bulkhead
