// The subscriptions to each topic, found by its name.
//
// It is a hash table whose entries carry their own links. A subscription keeps its entry, so ending
// one needs no look-up. A look-up goes from the bucket straight to the entry. std::unordered_map
// goes through a second one, and with 20,000 topics those misses of the cache took half the time.
#pragma once

#include <string>
#include <vector>

#include "base/list.hpp"

namespace bulkhead {

class Subscription;

struct Topic : Link<Topic> {
  Topic(std::size_t its_hash, std::string_view its_name) : hash(its_hash), name(its_name) {}

  const std::size_t hash;
  List<Subscription> subscriptions;
  const std::string name;
};

class TopicIndex : Pinned {
public:
  TopicIndex() = default;
  ~TopicIndex();

  // Null if there is none.
  [[nodiscard]] Topic* find(std::string_view name) const;

  Topic& find_or_add(std::string_view name);
  void remove(Topic& topic) noexcept;

private:
  [[nodiscard]] Topic* find(std::size_t hash, std::string_view name) const;
  void grow();

  std::vector<List<Topic>> buckets_; // a power of two of them, or none; they own their topics
  std::size_t size_ = 0;
};

} // namespace bulkhead
