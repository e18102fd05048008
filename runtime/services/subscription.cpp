#include "services/subscription.hpp"

#include <algorithm>

#include "services/events.hpp"

namespace bulkhead {

Subscription::Subscription(Compartment& owner, Events& events, bh_event_fn receive, void* user)
    : Resource(owner), events_(events), number_(++events.subscriptions_made_), receive_(receive),
      user_(user) {}

void Subscription::push(std::shared_ptr<const PublishedEvent> event, SenderId sender,
                        std::uint32_t missed) {
  const std::size_t bytes = event->value.size();
  auto delivery = std::make_unique<Delivery>(*this, std::move(event), sender);
  owner().defer(*delivery, sender);
  const auto found = std::ranges::find(shares_, sender, &Share::sender);
  for (Share* share :
       {found != shares_.end() ? &*found : &shares_.emplace_back(Share{sender}), &total_}) {
    ++share->events;
    share->bytes += bytes;
  }
  delivery->yields = !waiting_.empty();
  waiting_.push_back(*delivery.release());
  missed_ += missed;
  if (total_.events > BH_EVENT_QUEUE_SIZE) {
    drop_oldest_of_largest(&Share::events);
  }
  while (total_.bytes > BH_VALUE_MAX_SIZE) {
    drop_oldest_of_largest(&Share::bytes);
  }
}

// So a publisher that floods a topic loses its own events, and not those of the others.
void Subscription::drop_oldest_of_largest(std::size_t Share::*measure) {
  const SenderId sender = std::ranges::max_element(shares_, {}, measure)->sender;
  remove(*waiting_.find_if([&](const Delivery& each) { return each.sender == sender; }));
  ++missed_;
}

std::shared_ptr<const PublishedEvent> Subscription::remove(Delivery& delivery) {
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

void Subscription::deliver(Delivery& delivery) {
  const std::shared_ptr<const PublishedEvent> next = remove(delivery);
  const bh_event event{sizeof event, std::exchange(missed_, 0), next->topic.c_str(),
                       next->publisher.c_str(), next->value.raw()};
  if (owner().is_open()) {
    owner().enter([&] { receive_(user_, &event); });
  }
}

void Subscription::drop_all() {
  waiting_.for_each([this](Delivery& delivery) { remove(delivery); });
}

void Subscription::on_release() {
  drop_all();
  events_.remove_from_index(*this);
}

} // namespace bulkhead
