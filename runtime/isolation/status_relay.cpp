#include "isolation/status_relay.hpp"

#include <algorithm>

#include "log/event_codes.hpp"
#include "services/subscription.hpp"

namespace bulkhead {

bool StatusRelay::receive(const Frame& frame) {
  const auto level = [&] {
    return std::max<bh_log_level>(frame.small(0, BH_LOG_ERROR), BH_LOG_DEBUG);
  };
  switch (frame.type()) {
  case MessageType::log: plugin_.log().write(level(), plugin_.id(), frame.text(1)); break;
  case MessageType::journal:
    // The plugin shares its helper's memory, so all that comes from there counts as its own words.
    if (is_host_event(frame.text(1))) {
      Frame::refuse("it sent an event that only the host adds");
    }
    plugin_.journal().add(level(), frame.text(1), plugin_.id(), frame.text(2),
                          Journal::Author::plugin);
    break;
  case MessageType::conceal:
    // Its helper has told it that the text is hidden, so it must not go on as if it were.
    if (const Result<void> concealed = plugin_.conceal(frame.text(0)); !concealed) {
      plugin_.give_up(concealed.error());
    }
    break;
  case MessageType::self_report: take_self_report(frame); break;
  case MessageType::subscribe: subscribe(frame.number(0), frame.text(1)); break;
  case MessageType::events_taken: confirm(frame.number(0), frame.number(1)); break;
  case MessageType::publish: events_.publish(plugin_, frame.text(0), frame.value(1)).check(); break;
  default: return false;
  }
  return true;
}

void StatusRelay::take_self_report(const Frame& frame) {
  check_details(frame.value(0)).check();
  if (plugin_.is_open()) {
    plugin_.self_report = {frame.value(0), frame.error(1), frame.value(2).bool_or(false)};
    plugin_.Compartment::self_report_changed();
  }
}

void StatusRelay::subscribe(std::uint64_t there, std::string_view topic) {
  if (const auto found = subscriptions_.find(there); found != subscriptions_.end()) {
    if (auto* const subscription = plugin_.find<Resource>(found->second.here)) {
      plugin_.release(*subscription);
    }
    subscriptions_.erase(found);
  }
  if (topic.empty() || !plugin_.is_open()) {
    return;
  }
  const bh_event_fn receive_event = [](void* user, const bh_event* event) {
    Subscribed& to = *static_cast<Subscribed*>(user);
    to.relay->pass_on(to, *event);
  };
  Subscribed& subscribed = subscriptions_[there] = {this, there, BH_NO_HANDLE};
  subscribed.here = *events_.subscribe(plugin_, topic, receive_event, &subscribed);
}

void StatusRelay::pass_on(Subscribed& to, const bh_event& event) {
  const std::uint64_t count = std::uint64_t{event.missed} + 1;
  const bool wants_confirmation = plugin_.policy.holds_calls() || plugin_.held_calls() != nullptr;
  to.passed_on += count;
  if (wants_confirmation) {
    plugin_.find<Subscription>(to.here)->unconfirmed += count;
  }
  send_(MessageType::event,
        {number_field(to.there), number_field(event.missed), text_field(event.topic),
         text_field(event.publisher), event.value, Value(wants_confirmation)});
}

// A subscription that the sandbox has refused is not known here.
void StatusRelay::confirm(std::uint64_t there, std::uint64_t taken) {
  const auto found = subscriptions_.find(there);
  if (auto* const subscription = found != subscriptions_.end()
                                     ? plugin_.find<Subscription>(found->second.here)
                                     : nullptr) {
    subscription->unconfirmed = found->second.passed_on - std::min(taken, found->second.passed_on);
  }
}

} // namespace bulkhead
