// One subscription, and the bounded queue of events that wait for it.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "compartment/compartment.hpp"
#include "value/packed.hpp"

namespace bulkhead {

class Events;
struct Topic;

// All receivers share one copy.
struct PublishedEvent {
  std::string topic;
  std::string publisher;
  PackedValue value;
};

class Subscription final : public Resource, public Link<Subscription> {
public:
  Subscription(Compartment& owner, Events& events, bh_event_fn receive, void* user);
  ~Subscription() override { drop_all(); }

  // Subscriptions that were made earlier have lower numbers.
  [[nodiscard]] std::uint64_t number() const { return number_; }

  void push(std::shared_ptr<const PublishedEvent> event, SenderId sender, std::uint32_t missed = 0);

  // For Events.
  Topic* topic = nullptr;
  bool is_for_prefix = false;
  bh_handle first_handle = BH_NO_HANDLE; // `handle()` is gone by the time of the release

private:
  // It waits in two places: in its sender's lane, which orders it among that sender's calls and
  // replies, and here, which orders it among the events of other senders.
  struct Delivery final : Task, Link<Delivery> {
    Delivery(Subscription& to, std::shared_ptr<const PublishedEvent> what, SenderId from)
        : subscription(to), event(std::move(what)), sender(from) {}
    void run() override { subscription.deliver(*this); }

    Subscription& subscription;
    std::shared_ptr<const PublishedEvent> event;
    SenderId sender;
  };

  // What one sender has in the queue.
  struct Share {
    SenderId sender;
    std::size_t events = 0;
    std::size_t bytes = 0;
  };

  void deliver(Delivery& delivery);
  std::shared_ptr<const PublishedEvent> remove(Delivery& delivery);
  void drop_oldest_of_largest(std::size_t Share::*measure);
  void drop_all();
  void on_release() override;

  Events& events_;
  std::uint64_t number_;
  bh_event_fn receive_;
  void* user_;
  List<Delivery> waiting_;
  std::vector<Share> shares_;
  Share total_{no_sender};
  std::uint32_t missed_ = 0;
};

} // namespace bulkhead
