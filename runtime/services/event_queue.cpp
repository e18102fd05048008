#include "services/event_queue.hpp"

#include <algorithm>
#include <utility>

#include "services/subscription.hpp"

namespace bulkhead {

void EventQueue::Delivery::run() {
  reader->deliver(*this);
}

void EventQueue::set_reader(Subscription* reader) {
  reader_ = reader;
  waiting_.for_each([this](Delivery& delivery) {
    delivery.Link<Task>::unlink();
    give_turn(delivery);
  });
}

void EventQueue::give_turn(Delivery& delivery) {
  delivery.reader = reader_;
  if (reader_ == nullptr) {
    return;
  }
  try {
    reader_->owner().defer(delivery, delivery.sender);
  } catch (const std::bad_alloc&) {
    reader_->owner().defer(delivery); // this lane always exists
  }
}

void EventQueue::push(std::shared_ptr<const PublishedEvent> event, SenderId sender) {
  if (counts_only_) {
    return add_missed(1);
  }
  const std::size_t bytes = event->value.size();
  auto delivery = std::make_unique<Delivery>(std::move(event), sender);
  const auto found = std::ranges::find(shares_, sender, &Share::sender);
  for (Share* share :
       {found != shares_.end() ? &*found : &shares_.emplace_back(Share{sender}), &total_}) {
    ++share->events;
    share->bytes += bytes;
  }
  delivery->yields = !waiting_.empty();
  give_turn(*delivery);
  waiting_.push_back(*delivery.release());
  if (total_.events > BH_EVENT_QUEUE_SIZE) {
    drop_oldest_of_largest(&Share::events);
  }
  while (total_.bytes > BH_VALUE_MAX_SIZE) {
    drop_oldest_of_largest(&Share::bytes);
  }
}

// So a publisher that floods a topic loses its own events, and not those of the others.
void EventQueue::drop_oldest_of_largest(std::size_t Share::*measure) {
  const SenderId sender = std::ranges::max_element(shares_, {}, measure)->sender;
  remove(*waiting_.find_if([&](const Delivery& each) { return each.sender == sender; }));
  add_missed(1);
}

std::shared_ptr<const PublishedEvent> EventQueue::remove(Delivery& delivery) {
  std::shared_ptr<const PublishedEvent> event = std::move(delivery.event);
  const auto found = std::ranges::find(shares_, delivery.sender, &Share::sender);
  for (Share* share : {&*found, &total_}) {
    --share->events;
    share->bytes -= event->value.size();
  }
  if (found->events == 0) {
    shares_.erase(found);
  }
  delete &delivery;
  if (!waiting_.empty()) {
    waiting_.front().yields = false;
  }
  return event;
}

std::uint32_t EventQueue::take_missed() {
  return static_cast<std::uint32_t>(std::min<std::uint64_t>(std::exchange(missed_, 0), UINT32_MAX));
}

void EventQueue::take_over(EventQueue& other) {
  other.set_reader(nullptr);
  other.waiting_.for_each([this](Delivery& delivery) { waiting_.push_back(delivery); });
  shares_.swap(other.shares_);
  std::swap(total_, other.total_);
  add_missed(std::exchange(other.missed_, 0));
}

void EventQueue::count_only() {
  counts_only_ = true;
  add_missed(total_.events);
  drop_all();
}

void EventQueue::drop_all() {
  waiting_.for_each([this](Delivery& delivery) { remove(delivery); });
}

} // namespace bulkhead
