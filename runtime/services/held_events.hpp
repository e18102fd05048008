// Keeps a plugin's events for its next instance, while its calls are held.
//
// The old instance gets events until it has answered the calls that it had begun, which may wait
// for one. From then on they stay in their queues, so none changes a state that it has saved. The
// queues outlast its subscriptions, and the next instance takes each over by subscribing to the
// same topic. They keep their bounds, and what they drop is counted in `missed` as always.
//
// A subscription that the old instance makes during the hold, as in its `save`, is not held.
#pragma once

#include <cstdint>
#include <map>

#include "services/party.hpp"
#include "services/subscription.hpp"

namespace bulkhead {

class HeldEvents : Pinned {
public:
  // Begins the hold. The plugin's present instance is up.
  HeldEvents(Events& events, Party& plugin);
  ~HeldEvents();

  // Events flow again. For a topic that a new instance has not subscribed to yet, they are counted
  // for as long as this exists. Gives whether there is such a topic.
  bool end();

  // ---- For the plugin's subscriptions ----

  // It has been made, and has no reader yet.
  void hand_over_to(Subscription& subscription);

  // One of its events has its turn. If this says true, they all wait.
  bool keep_back(Subscription& subscription);

  // It is being released.
  void keep_queue_of(Subscription& subscription) noexcept;

private:
  [[nodiscard]] bool is_old_instance() const { return plugin_.instance() == old_instance_; }
  [[nodiscard]] bool covers(const Subscription& subscription) const;
  void drop_queues();

  Events& events_;
  Party& plugin_;
  const std::uint32_t old_instance_;
  const std::uint64_t last_old_number_; // of the subscriptions that were made before the hold
  bool is_active_ = true;
  bool has_drained_ = false; // the old instance gets no more
  List<Subscription, HeldEvents> kept_back_;
  std::multimap<const Topic*, EventQueue> queues_; // that have no subscription
};

} // namespace bulkhead
