#include "services/call_stream.hpp"

#include "base/sized.hpp"
#include "services/call.hpp"

namespace bulkhead {
namespace {

constexpr std::size_t most_item_cost_of_a_caller = std::size_t{4} * BH_VALUE_MAX_SIZE;

} // namespace

StreamSide::~StreamSide() {
  end_.Link<Item>::unlink();
  for (List<Item>* const items : {&waiting_, &spare_}) {
    items->for_each([](Item& item) { delete &item; });
  }
}

bool StreamSide::is_callers() const {
  return this == &stream_.caller;
}

StreamSide& StreamSide::other() const {
  return is_callers() ? stream_.provider : stream_.caller;
}

void StreamSide::set_callbacks(const bh_item_callbacks* callbacks) {
  has_callbacks_ = callbacks != nullptr;
  was_accepted_ = was_accepted_ || has_callbacks_;
  callbacks_ = has_callbacks_ ? read_sized(*callbacks) : bh_item_callbacks{};
  if (callbacks_.credit == nullptr) {
    tell_of_credit_.unlink();
  }
  go_on_later();
}

void StreamSide::set_paused(bool paused) {
  paused_ = paused;
  go_on_later();
}

bool StreamSide::ask_for_credit() {
  wants_credit_ = other().waiting_cost_ >= BH_ITEMS_WINDOW;
  return !wants_credit_;
}

Result<std::size_t> StreamSide::send(View item) {
  if (stream_.provider.has_finished_) {
    return Compartment::stale(); // its answer waits behind its items
  }
  if (has_finished_) {
    return Error{BH_ERROR_STATE, "the call was not begun with BH_REQUEST_SENDS_ITEMS, or its items "
                                 "are finished"};
  }
  StreamSide& reader = other();
  if (reader.spare_.empty()) {
    reader.spare_.push_back(*new Item(reader));
  }
  Item& copy = reader.spare_.back();
  if (const Result<void> copied = copy.value.assign(item); !copied) {
    return copied.error();
  }
  const std::size_t cost = item_cost(copy.value.size());
  if (const Result<void> added = reader.add_cost(cost); !added) {
    return added.error();
  }
  reader.queue(copy);
  return cost;
}

Result<void> StreamSide::finish() {
  if (stream_.provider.has_finished_) {
    return Compartment::stale();
  }
  if (!is_callers() || std::exchange(has_finished_, true)) {
    return Error{BH_ERROR_STATE, "the call has no items of its caller's left to finish"};
  }
  other().queue(other().end_);
  return {};
}

void StreamSide::queue(Item& item) {
  waiting_.push_back(item);
  if (const Compartment* const writer = other().owner_; writer != nullptr && owner_ != nullptr) {
    lane_ = writer == owner_ ? no_sender : writer->sends_as;
  }
  give_turn(item);
}

void StreamSide::give_turn(Item& item) {
  Compartment* const reader = owner_ != nullptr ? owner_ : dispatched_to_;
  if (reader == nullptr) {
    return;
  }
  try {
    reader->defer(item, lane_);
  } catch (const std::bad_alloc&) {
    reader->defer(item); // this lane always exists
  }
}

// The items that a caller sends before the provider has its request take their places behind that.
void StreamSide::follow_dispatch(Compartment* provider, SenderId lane) {
  dispatched_to_ = provider;
  lane_ = lane;
  if (provider != nullptr) {
    waiting_.for_each([this](Item& item) {
      item.Link<Task>::unlink();
      give_turn(item);
    });
  }
}

bool StreamSide::can_deliver() const {
  return owner_ != nullptr && has_callbacks_ && !waiting_.empty() &&
         waiting_.front().has_had_its_turn() && (!paused_ || &waiting_.front() == &end_);
}

void StreamSide::take_turn(const Item& item) {
  if (&item == &end_ && is_callers() && &waiting_.front() != &end_) {
    stream_.call_.set_reply_aside();
  }
  deliver_next();
}

void StreamSide::deliver_all_now() {
  waiting_.for_each([](Item& item) { item.Link<Task>::unlink(); });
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
  Item& item = waiting_.pop_front();
  if (&item == &end_) {
    return deliver_end();
  }
  if (!relay_state) {
    give_back(item_cost(item.value.size()));
  }
  const bool is_lost = !owner_->is_open();
  const bool is_refused = !is_lost && !is_callers() && !stream_.call_.admit_item(item.value);
  if (callbacks_.item != nullptr && !is_lost && !is_refused) {
    owner_->enter([&] { callbacks_.item(callbacks_.user, item.value.raw()); });
  }
  item.value.clear();
  spare_.push_back(item);
  if (is_lost && is_callers()) {
    return stream_.call_.cancel(); // its `done` must not say that it has had them all
  }
  go_on_later();
}

void StreamSide::deliver_end() {
  if (is_callers()) {
    stream_.call_.end_after_items();
  } else if (callbacks_.finished != nullptr && owner_->is_open()) {
    owner_->enter([this] { callbacks_.finished(callbacks_.user); });
  }
}

Result<void> StreamSide::add_cost(std::size_t cost) {
  Compartment& caller = stream_.call_.owner();
  if (caller.item_cost + cost > most_item_cost_of_a_caller && !caller.is_stand_in) {
    const Error error{BH_ERROR_OVERFLOW,
                      "256 MiB of items wait in the streams of " + caller.id() + " already",
                      "have fewer streams at once, or smaller items", true};
    stream_.call_.give_up(error);
    return error;
  }
  caller.item_cost += cost;
  waiting_cost_ += cost;
  return {};
}

// The writer is woken at half the window, so that it sends many items in one turn. A relay
// returns each quarter, so that two of them in a row hold back less than that half.
void StreamSide::give_back(std::size_t cost) {
  waiting_cost_ -= cost;
  stream_.call_.owner().item_cost -= cost;
  StreamSide& writer = other();
  taken_cost_ += writer.relay_state ? cost : 0;
  if (writer.relay_state ? taken_cost_ >= BH_ITEMS_WINDOW / 4
                         : waiting_cost_ <= BH_ITEMS_WINDOW / 2) {
    writer.wake_writer();
  }
}

void StreamSide::wake_writer() {
  if ((std::exchange(wants_credit_, false) || relay_state) && callbacks_.credit != nullptr) {
    owner_->defer(tell_of_credit_);
  }
}

void StreamSide::close() {
  set_callbacks(nullptr);
  owner_ = dispatched_to_ = nullptr;
  go_on_.unlink();
  stream_.call_.owner().item_cost -= std::exchange(waiting_cost_, 0);
  end_.Link<Task>::unlink();
  end_.Link<Item>::unlink();
  waiting_.for_each([](Item& item) { delete &item; });
}

} // namespace bulkhead
