// The subscriptions to each topic, found by its name.
//
// It is a hash table with linear probing, whose slots hold the hashes. So an operation touches no
// topic but its own. std::unordered_map goes through several, and with 20,000 topics those misses
// of the CPU's cache took half of the time.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/list.hpp"

namespace bulkhead {

class EventQueue;

struct Topic {
  explicit Topic(std::string_view its_name) : name(its_name) {}

  List<EventQueue> queues;
  const std::string name;
};

class TopicIndex {
public:
  // Null if there is none.
  [[nodiscard]] Topic* find(std::string_view name) const;

  // A topic stays where it is until it is removed.
  Topic& find_or_add(std::string_view name);
  void remove(const Topic& topic) noexcept;

private:
  struct Slot {
    std::size_t hash = 0;
    std::unique_ptr<Topic> topic; // null in a free slot
  };

  // Where that topic is, or else the free slot where it would go.
  [[nodiscard]] std::size_t place_of(std::size_t hash, std::string_view name) const;
  [[nodiscard]] std::size_t wrap(std::size_t place) const { return place & (slots_.size() - 1); }
  void grow();

  std::vector<Slot> slots_; // a power of two of them, or none
  std::size_t size_ = 0;
};

} // namespace bulkhead
