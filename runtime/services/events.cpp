#include "services/events.hpp"

#include <algorithm>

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
  auto made = std::make_unique<Subscription>(owner, *this, receive, user);
  Subscription& subscription = *made;
  subscription.first_handle = owner.adopt(std::move(made));
  add_to_index(subscription, topic);
  return subscription.handle();
}

void Events::add_to_index(Subscription& subscription, std::string_view topic) {
  if (host_link_ != nullptr) {
    return host_link_->subscribe(subscription.first_handle, topic);
  }
  subscription.is_for_prefix = topic.ends_with('*');
  if (subscription.is_for_prefix) {
    topic.remove_suffix(1);
    std::size_t& same_length = prefix_lengths_[topic.size()];
    subscription.topic = &by_prefix_.find_or_add(topic);
    ++same_length;
  } else {
    subscription.topic = &by_topic_.find_or_add(topic);
  }
  subscription.topic->subscriptions.push_back(subscription);
}

void Events::remove_from_index(Subscription& subscription) {
  if (host_link_ != nullptr) {
    return host_link_->unsubscribe(subscription.first_handle);
  }
  Topic* const topic = std::exchange(subscription.topic, nullptr);
  if (topic == nullptr) {
    return; // there was no memory to add it
  }
  static_cast<Link<Subscription>&>(subscription).unlink();
  if (subscription.is_for_prefix && --prefix_lengths_.at(topic->name.size()) == 0) {
    prefix_lengths_.erase(topic->name.size());
  }
  if (topic->subscriptions.empty()) {
    (subscription.is_for_prefix ? by_prefix_ : by_topic_).remove(*topic);
  }
}

bool Events::find_receivers(std::string_view topic) {
  receivers_.clear();
  int lists = 0;
  const auto add = [&](const TopicIndex& index, std::string_view key) {
    if (const Topic* const found = index.find(key)) {
      found->subscriptions.for_each([&](Subscription& each) { receivers_.push_back(&each); });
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
    std::ranges::sort(receivers_, {}, &Subscription::number);
  }
  return !receivers_.empty();
}

Result<void> Events::send_to_receivers(std::string_view publisher, SenderId sender,
                                       std::string_view topic, View value) {
  const auto event = copy_event(publisher, topic, value);
  if (!event) {
    return event.error();
  }
  for (Subscription* const receiver : receivers_) {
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

Result<void> Events::deliver(Compartment& owner, bh_handle subscription, const bh_event& event,
                             SenderId sender) {
  auto* const receiver = owner.find<Subscription>(subscription);
  if (receiver == nullptr) {
    return Compartment::stale();
  }
  const auto copy = copy_event(event.publisher, event.topic, event.value);
  if (!copy) {
    return copy.error();
  }
  receiver->push(*copy, sender, event.missed);
  return {};
}

} // namespace bulkhead
