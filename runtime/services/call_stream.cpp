#include "services/call_stream.hpp"

#include "services/call.hpp"

namespace bulkhead {

StreamSide* find_stream(const Compartment& party, bh_handle handle) {
  if (const auto* const request = party.find<Call::Incoming>(handle)) {
    CallStream* const stream = request->call.stream();
    return stream != nullptr ? &stream->provider : nullptr;
  }
  const Call* const call = party.find<Call>(handle);
  return call != nullptr && call->stream() != nullptr && !call->finished() ? &call->stream()->caller
                                                                           : nullptr;
}

// ---- CallStream ----

CallStream::CallStream(Call& call, SpareItems& spare_items, Party& its_caller, std::uint32_t flags,
                       const bh_item_callbacks& callbacks)
    : call_(call), spare_items_(spare_items), flags_(flags | BH_REQUEST_TAKES_ITEMS) {
  caller.open(its_caller);
  caller.has_finished_ = !caller_sends_items();
  caller.local().set_callbacks(&callbacks);
}

void CallStream::provider_answered() {
  provider.close();
  provider.has_finished_ = true;
}

void CallStream::queue_answer(Result<void> outcome, SenderId lane) {
  outcome_ = std::move(outcome);
  caller.lane_ = lane;
  caller.queue(caller.last_, lane);
  caller.end().provider_answered();
}

void CallStream::close() {
  provider.close();
  caller.close();
}

// ---- StreamSide ----

StreamSide::StreamSide(CallStream& stream) : stream_(stream) {
  last_.reader = this;
}

// Items still wait only if the runtime is abandoned without a teardown.
StreamSide::~StreamSide() {
  last_.Link<StreamItem>::unlink();
  waiting_.for_each([](StreamItem& item) { delete &item; });
}

bool StreamSide::is_callers() const {
  return this == &stream_.caller;
}

StreamSide& StreamSide::other() const {
  return is_callers() ? stream_.provider : stream_.caller;
}

void StreamSide::relay_through(std::unique_ptr<StreamEnd> relay) {
  relay_ = std::move(relay);
  end_ = relay_.get();
  accept();
}

void StreamSide::accept() {
  was_accepted_ = true;
  go_on_later();
}

void StreamSide::set_paused(bool paused) {
  paused_ = paused;
  go_on_later();
}

Result<ItemCost> StreamSide::send(View item, SenderId sender) {
  if (stream_.provider.has_finished_) {
    return Compartment::stale(); // its answer waits behind its items
  }
  if (has_finished_) {
    return Error{BH_ERROR_STATE, "the call was not begun with BH_REQUEST_SENDS_ITEMS, or its items "
                                 "are finished"};
  }
  const Result<StreamItem*> taken = stream_.spare_items_.take(item);
  if (!taken) {
    return taken.error();
  }
  StreamItem& copy = **taken;
  StreamSide& reader = other();
  const ItemCost cost = ItemCost::of(copy.value.size());
  if (!reader.add_cost(cost)) {
    stream_.spare_items_.give_back(copy);
    return overflow();
  }
  copy.reader = &reader;
  reader.queue(copy, sender);
  if (reader.is_callers()) {
    reader.owner_->item_queued(cost.memory, reader.lane_);
  }
  return cost;
}

Result<void> StreamSide::finish(SenderId sender) {
  if (stream_.provider.has_finished_) {
    return Compartment::stale();
  }
  if (!is_callers() || std::exchange(has_finished_, true)) {
    return Error{BH_ERROR_STATE, "the call has no items of its caller's left to finish"};
  }
  other().queue(other().last_, sender);
  return {};
}

void StreamSide::queue(StreamItem& item, SenderId sender) {
  waiting_.push_back(item);
  if (const Party* const writer = other().owner_; writer != nullptr && owner_ != nullptr) {
    lane_ = lane_between(*writer, *owner_, sender);
  }
  give_turn(item);
}

void StreamSide::give_turn(StreamItem& item) {
  Party* const reader = owner_ != nullptr ? owner_ : dispatched_to_;
  if (reader == nullptr) {
    return;
  }
  try {
    reader->defer(item, lane_);
  } catch (const std::bad_alloc&) {
    reader->defer(item); // this lane always exists
  }
}

void StreamSide::follow_dispatch(Party* provider, SenderId lane) {
  dispatched_to_ = provider;
  lane_ = lane;
  if (provider != nullptr) {
    waiting_.for_each([this](StreamItem& item) {
      item.Link<Task>::unlink();
      give_turn(item);
    });
  }
}

bool StreamSide::can_deliver() const {
  return owner_ != nullptr && !waiting_.empty() && waiting_.front().has_had_its_turn() &&
         (!paused_ || &waiting_.front() == &last_) && end_->accepts_items();
}

void StreamItem::run() {
  reader->take_turn(*this);
}

void StreamSide::take_turn(const StreamItem& item) {
  if (&item == &last_ && is_callers() && &waiting_.front() != &last_) {
    const std::size_t reply_size = stream_.call_.set_reply_aside();
    if (!add_cost({reply_size, reply_size})) {
      static_cast<void>(overflow());
    }
  }
  deliver_next();
}

void StreamSide::deliver_all_now() {
  waiting_.for_each([](StreamItem& item) { item.Link<Task>::unlink(); });
  while (can_deliver()) {
    deliver_next();
  }
}

void StreamSide::go_on_later() {
  if (can_deliver()) {
    owner_->defer(go_on_);
  }
}

void StreamSide::deliver_next() {
  if (!can_deliver()) {
    return;
  }
  const std::shared_ptr<CallStream> kept = stream_.shared_from_this();
  StreamItem& item = waiting_.pop_front();
  if (&item == &last_) {
    return deliver_last();
  }
  const ItemCost cost = ItemCost::of(item.value.size());
  const bool is_lost = !owner_->is_open();
  if (is_lost) {
    give_back(cost);
  } else if (is_callers() || stream_.call_.admit_item(item.value)) {
    end_->receive(item.value.raw(), cost);
  }
  stream_.spare_items_.give_back(item);
  if (is_lost && is_callers()) {
    return stream_.call_.cancel(); // its `done` must not say that it has had them all
  }
  go_on_later();
}

void StreamSide::deliver_last() {
  if (is_callers()) {
    stream_.call_.end_after_items(std::move(stream_.outcome_), lane_);
  } else if (owner_->is_open()) {
    end_->receive_finish();
  }
}

bool StreamSide::add_cost(ItemCost cost) {
  ByteLimit& limit = stream_.call_.caller().outgoing().items;
  if (!limit.has_room(cost.memory)) {
    return false;
  }
  limit.take(cost.memory);
  waiting_cost_ += cost;
  return true;
}

Error StreamSide::overflow() {
  Error error{BH_ERROR_OVERFLOW,
              "256 MiB of items wait in the streams of " + stream_.call_.caller().id() + " already",
              "have fewer streams at once, or smaller items", true};
  stream_.call_.give_up(error);
  return error;
}

void StreamSide::give_back(ItemCost cost) {
  waiting_cost_ -= cost;
  stream_.call_.caller().outgoing().items.give_back(cost.memory);
  other().end_->items_taken(cost, waiting_cost_.credit);
}

// A relay is kept until the stream is freed, since this may run inside one of its functions.
void StreamSide::close() {
  std::exchange(end_, &local_)->close();
  owner_ = dispatched_to_ = nullptr;
  go_on_.unlink();
  stream_.call_.caller().outgoing().items.give_back(std::exchange(waiting_cost_, {}).memory);
  last_.Link<Task>::unlink();
  last_.Link<StreamItem>::unlink();
  waiting_.for_each([this](StreamItem& item) { stream_.spare_items_.give_back(item); });
}

} // namespace bulkhead
