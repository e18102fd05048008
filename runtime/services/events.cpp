#include "services/events.hpp"

#include <algorithm>

#include "services/held_events.hpp"
#include "services/subscription.hpp"

namespace bulkhead {
namespace {

constexpr std::size_t longest_topic = 1024;

Result<void> check_topic(std::string_view topic, bool pattern) {
  const std::size_t star = topic.find('*');
  if (topic.empty() || topic.size() > longest_topic) {
    return Error{BH_ERROR_ARGUMENT, "a topic has from 1 to 1,024 bytes"};
  }
  if (star != std::string_view::npos && (!pattern || star + 1 != topic.size())) {
    return Error{BH_ERROR_ARGUMENT, "`*` may only end the topic of a subscription"};
  }
  return {};
}

Result<std::shared_ptr<const PublishedEvent>> copy_event(std::string_view publisher,
                                                         std::string_view topic, View value) {
  auto event = std::make_shared<PublishedEvent>();
  event->topic = topic;
  event->publisher = publisher;
  if (const Result<void> copied = event->value.assign(value); !copied) {
    return copied.error();
  }
  return std::shared_ptr<const PublishedEvent>(std::move(event));
}

} // namespace

Result<bh_handle> Events::subscribe(Compartment& owner, std::string_view topic, bh_event_fn receive,
                                    void* user) {
  for (const Result<void>& check : {owner.admit(), check_topic(topic, true)}) {
    if (!check) {
      return check.error();
    }
  }
  auto made = std::make_unique<Subscription>(owner, *this, ++subscriptions_made_, receive, user);
  Subscription& subscription = *made;
  subscription.first_handle = owner.adopt(std::move(made));
  if (host_link_ != nullptr) {
    host_link_->subscribe(subscription.first_handle, topic);
  } else {
    add_to_index(subscription.queue, topic);
  }
  if (HeldEvents* const held = held_for(owner)) {
    held->hand_over_to(subscription);
  }
  subscription.queue.set_reader(&subscription);
  return subscription.handle();
}

void Events::confirm(const Subscription& subscription) {
  host_link_->confirm_events(subscription.first_handle, subscription.delivered());
}

void Events::unsubscribe(Subscription& subscription) {
  if (host_link_ == nullptr) {
    return remove_from_index(subscription.queue);
  }
  confirm(subscription);
  host_link_->unsubscribe(subscription.first_handle);
}

HeldEvents* Events::held_for(const Compartment& owner) const {
  const auto found = held_.find(owner.number());
  return found != held_.end() ? found->second : nullptr;
}

void Events::add_to_index(EventQueue& queue, std::string_view topic) {
  queue.is_for_prefix = topic.ends_with('*');
  if (queue.is_for_prefix) {
    topic.remove_suffix(1);
    std::size_t& same_length = prefix_lengths_[topic.size()];
    queue.topic = &by_prefix_.find_or_add(topic);
    ++same_length;
  } else {
    queue.topic = &by_topic_.find_or_add(topic);
  }
  queue.topic->queues.push_back(queue);
}

void Events::add_beside(const EventQueue& indexed, EventQueue& queue) noexcept {
  queue.topic = indexed.topic;
  queue.is_for_prefix = indexed.is_for_prefix;
  if (queue.is_for_prefix) {
    ++prefix_lengths_.find(queue.topic->name.size())->second;
  }
  queue.topic->queues.push_back(queue);
}

void Events::remove_from_index(EventQueue& queue) {
  Topic* const topic = std::exchange(queue.topic, nullptr);
  if (topic == nullptr) {
    return; // there was no memory to add it
  }
  queue.unlink();
  if (queue.is_for_prefix && --prefix_lengths_.at(topic->name.size()) == 0) {
    prefix_lengths_.erase(topic->name.size());
  }
  if (topic->queues.empty()) {
    (queue.is_for_prefix ? by_prefix_ : by_topic_).remove(*topic);
  }
}

bool Events::find_receivers(std::string_view topic) {
  receivers_.clear();
  int lists = 0;
  const auto add = [&](const TopicIndex& index, std::string_view key) {
    if (const Topic* const found = index.find(key)) {
      found->queues.for_each([&](EventQueue& each) { receivers_.push_back(&each); });
      ++lists;
    }
  };
  add(by_topic_, topic);
  for (const auto& [length, count] : prefix_lengths_) {
    if (length > topic.size()) {
      break;
    }
    add(by_prefix_, topic.substr(0, length));
  }
  if (lists > 1) {
    std::ranges::sort(receivers_, {}, &EventQueue::number);
  }
  return !receivers_.empty();
}

Result<void> Events::send_to_receivers(std::string_view publisher, SenderId sender,
                                       std::string_view topic, View value) {
  const auto event = copy_event(publisher, topic, value);
  if (!event) {
    return event.error();
  }
  for (EventQueue* const receiver : receivers_) {
    receiver->push(*event, sender);
  }
  return {};
}

Result<void> Events::publish(const Compartment& publisher, std::string_view topic, View value) {
  if (Result<void> checked = check_topic(topic, false); !checked) {
    return checked;
  }
  if (topic.starts_with("bulkhead.")) {
    return Error{BH_ERROR_DENIED, "topics that begin with `bulkhead.` are the runtime's"};
  }
  if (find_receivers(topic)) {
    return send_to_receivers(publisher.id(), publisher.number(), topic, value);
  }
  if (const Result<std::size_t> size = measure_value(value); !size) {
    return size.error();
  }
  if (host_link_ != nullptr) {
    host_link_->publish(topic, value);
  }
  return {};
}

Result<void> Events::deliver(Subscription& subscription, const bh_event& event, SenderId sender) {
  const auto copy = copy_event(event.publisher, event.topic, event.value);
  if (!copy) {
    return copy.error();
  }
  subscription.queue.push(*copy, sender);
  subscription.queue.add_missed(event.missed);
  return {};
}

} // namespace bulkhead
