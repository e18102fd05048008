#include "services/held_events.hpp"

#include <new>

#include "services/events.hpp"

namespace bulkhead {

HeldEvents::HeldEvents(Events& events, Party& plugin)
    : events_(events), plugin_(plugin), old_instance_(plugin.instance()),
      last_old_number_(events.subscriptions_made_) {
  events.held_.emplace(plugin.number(), this);
}

HeldEvents::~HeldEvents() {
  end();
  drop_queues();
  events_.held_.erase(plugin_.number());
}

bool HeldEvents::end() {
  is_active_ = false;
  while (!kept_back_.empty()) {
    Subscription& subscription = kept_back_.pop_front();
    subscription.queue.set_reader(&subscription);
  }
  if (is_old_instance()) {
    drop_queues(); // it goes on, and has released those subscriptions itself
  }
  for (auto& [topic, queue] : queues_) {
    queue.count_only();
  }
  return !queues_.empty();
}

void HeldEvents::drop_queues() {
  for (auto& [topic, queue] : queues_) {
    events_.remove_from_index(queue);
  }
  queues_.clear();
}

bool HeldEvents::covers(const Subscription& subscription) const {
  return is_active_ && (!is_old_instance() || subscription.queue.number() <= last_old_number_);
}

void HeldEvents::hand_over_to(Subscription& subscription) {
  const auto found = queues_.find(subscription.queue.topic);
  if (found != queues_.end() && !is_old_instance()) {
    subscription.queue.take_over(found->second);
    events_.remove_from_index(found->second);
    queues_.erase(found);
  }
}

// A new instance gets its events at once, since its start may wait for one.
bool HeldEvents::keep_back(Subscription& subscription) {
  if (!covers(subscription)) {
    return false;
  }
  has_drained_ = has_drained_ || !plugin_.has_unanswered_calls() || !plugin_.is_serving();
  if (is_old_instance() ? !has_drained_ : plugin_.is_open()) {
    return false;
  }
  subscription.queue.set_reader(nullptr);
  kept_back_.push_back(subscription);
  return true;
}

void HeldEvents::keep_queue_of(Subscription& subscription) noexcept try {
  // Instances that fail one after another, each with new topics, must not pile queues up.
  if (!covers(subscription) || subscription.queue.topic == nullptr ||
      queues_.size() >= BH_MAX_HANDLES) {
    return;
  }
  EventQueue& kept = queues_.emplace(subscription.queue.topic, subscription.queue.number())->second;
  events_.add_beside(subscription.queue, kept);
  kept.take_over(subscription.queue);
  // An instance that was never up passes on no state, so what it has got is lost with it.
  kept.add_missed(is_old_instance() ? subscription.unconfirmed : subscription.delivered());
} catch (const std::bad_alloc&) {
  // As for an event that there is no memory to copy.
}

} // namespace bulkhead
