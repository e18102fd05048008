#include "services/subscription.hpp"

#include "services/events.hpp"
#include "services/held_events.hpp"

namespace bulkhead {

void Subscription::deliver(EventQueue::Delivery& delivery) {
  if (HeldEvents* const held = events_.held_for(owner());
      held != nullptr && held->keep_back(*this)) {
    return;
  }
  const std::shared_ptr<const PublishedEvent> next = queue.remove(delivery);
  if (!owner().is_open()) {
    return;
  }
  const bh_event event{sizeof event, queue.take_missed(), next->topic.c_str(),
                       next->publisher.c_str(), next->value.raw()};
  delivered_ += std::uint64_t{event.missed} + 1;
  if (confirms) {
    events_.confirm(*this);
  }
  owner().enter([&] { receive_(user_, &event); });
}

void Subscription::on_release() {
  if (HeldEvents* const held = events_.held_for(owner())) {
    held->keep_queue_of(*this);
  }
  Link<HeldEvents>::unlink();
  queue.count_only(); // the destructor runs later, and nothing may be delivered until then
  events_.unsubscribe(*this);
}

} // namespace bulkhead
