// Publish and subscribe. Subscriptions are indexed by topic, so a publish costs as much as it has
// receivers, however many others there are.
#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "compartment/compartment.hpp"
#include "services/topic_index.hpp"

namespace bulkhead {

class HeldEvents;
class Subscription;

class Events : Pinned {
public:
  // With a link to a host, subscriptions are kept there, and what is published goes there.
  explicit Events(HostLink* host_link) : host_link_(host_link) {}

  Result<bh_handle> subscribe(Compartment& owner, std::string_view topic, bh_event_fn receive,
                              void* user);
  Result<void> publish(const Compartment& publisher, std::string_view topic, View value);

  // Publishes one of the runtime's own topics. The event arrives after all that `sender` has sent.
  // `make_value` runs only if someone subscribes. If memory is short, the event is lost.
  template <class MakeValue>
  void announce(std::string_view topic, SenderId sender, MakeValue make_value) try {
    if (find_receivers(topic)) {
      send_to_receivers("", sender, topic, make_value()).check();
    }
  } catch (const std::bad_alloc&) {
  }

  // For one subscription alone, as if `missed` events had been dropped before it.
  static Result<void> deliver(Subscription& subscription, const bh_event& event, SenderId sender);

private:
  friend class HeldEvents;
  friend class Subscription;

  void confirm(const Subscription& subscription);
  void unsubscribe(Subscription& subscription);
  [[nodiscard]] HeldEvents* held_for(const Compartment& owner) const; // null if there is none

  void add_to_index(EventQueue& queue, std::string_view topic);
  void add_beside(const EventQueue& indexed, EventQueue& queue) noexcept;
  void remove_from_index(EventQueue& queue);

  // Fills `receivers_`, and says whether there are any.
  bool find_receivers(std::string_view topic);
  Result<void> send_to_receivers(std::string_view publisher, SenderId sender,
                                 std::string_view topic, View value);

  HostLink* host_link_;
  TopicIndex by_topic_;
  TopicIndex by_prefix_;                              // without the `*`
  std::map<std::size_t, std::size_t> prefix_lengths_; // how many prefixes have each length
  std::unordered_map<SenderId, HeldEvents*> held_;
  std::vector<EventQueue*> receivers_;
  std::uint64_t subscriptions_made_ = 0;
};

} // namespace bulkhead
