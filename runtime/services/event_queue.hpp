// The events that wait for one subscription, within the bounds of service.h.
//
// It is what a publisher finds in the index of topics. It may outlast its subscription, and pass
// to the next instance's: see held_events.hpp.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "loop/run_queue.hpp"
#include "value/packed.hpp"

namespace bulkhead {

class Subscription;
struct Topic;

// All receivers share one copy.
struct PublishedEvent {
  std::string topic;
  std::string publisher;
  PackedValue value;
};

class EventQueue final : public Link<EventQueue> {
public:
  // It waits in two places: in its sender's lane, which orders it among that sender's calls and
  // replies, and here, which orders it among the events of other senders.
  struct Delivery final : Task, Link<Delivery> {
    Delivery(std::shared_ptr<const PublishedEvent> what, SenderId from)
        : event(std::move(what)), sender(from) {}
    void run() override;

    Subscription* reader = nullptr;
    std::shared_ptr<const PublishedEvent> event;
    SenderId sender;
  };

  // Queues with lower numbers get an event first.
  explicit EventQueue(std::uint64_t number) : number_(number) {}
  ~EventQueue() { drop_all(); }

  [[nodiscard]] std::uint64_t number() const { return number_; }

  // Its events get turns in the reader's run queue. With null they only wait.
  void set_reader(Subscription* reader);

  void push(std::shared_ptr<const PublishedEvent> event, SenderId sender);
  std::shared_ptr<const PublishedEvent> remove(Delivery& delivery);

  void add_missed(std::uint64_t count) { missed_ += count; }
  std::uint32_t take_missed();

  // Takes the other's events and its count of missed ones. This one must be empty, without reader.
  void take_over(EventQueue& other);

  // Counts the waiting events as missed, and from now on each new one.
  void count_only();

  // For Events.
  Topic* topic = nullptr;
  bool is_for_prefix = false;

private:
  // What one sender has in the queue.
  struct Share {
    SenderId sender;
    std::size_t events = 0;
    std::size_t bytes = 0;
  };

  void give_turn(Delivery& delivery);
  void drop_oldest_of_largest(std::size_t Share::*measure);
  void drop_all();

  std::uint64_t number_;
  Subscription* reader_ = nullptr;
  List<Delivery> waiting_;
  std::vector<Share> shares_;
  Share total_{no_sender};
  std::uint64_t missed_ = 0;
  bool counts_only_ = false;
};

} // namespace bulkhead
