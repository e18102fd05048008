// One subscription: the handle and the callback that belong to a queue of events.
#pragma once

#include "compartment/compartment.hpp"
#include "services/event_queue.hpp"

namespace bulkhead {

class Events;
class HeldEvents;

// It is linked while HeldEvents keeps its events back.
class Subscription final : public Resource, public Link<HeldEvents> {
public:
  Subscription(Compartment& owner, Events& events, std::uint64_t number, bh_event_fn receive,
               void* user)
      : Resource(owner), queue(number), events_(events), receive_(receive), user_(user) {}

  // The event has its turn.
  void deliver(EventQueue::Delivery& delivery);

  // How many events its callback has got, or has been told that it missed.
  [[nodiscard]] std::uint64_t delivered() const { return delivered_; }

  EventQueue queue;
  bh_handle first_handle = BH_NO_HANDLE; // `handle()` is gone by the time of the release

  // In the host: how many of those may not have reached the plugin in its helper.
  std::uint64_t unconfirmed = 0;

  // In a helper: the host wants to hear of each event just before the callback gets it.
  bool confirms = false;

private:
  void on_release() override;

  Events& events_;
  bh_event_fn receive_;
  void* user_;
  std::uint64_t delivered_ = 0;
};

} // namespace bulkhead
