#include "services/topic_index.hpp"

#include <algorithm>

namespace bulkhead {
namespace {

constexpr std::size_t fewest_buckets = 16;

} // namespace

TopicIndex::~TopicIndex() {
  for (const List<Topic>& bucket : buckets_) {
    bucket.for_each([](Topic& topic) { delete &topic; });
  }
}

Topic* TopicIndex::find(std::string_view name) const {
  return size_ != 0 ? find(std::hash<std::string_view>()(name), name) : nullptr;
}

Topic* TopicIndex::find(std::size_t hash, std::string_view name) const {
  return buckets_[hash & (buckets_.size() - 1)].find_if(
      [&](const Topic& topic) { return topic.hash == hash && topic.name == name; });
}

Topic& TopicIndex::find_or_add(std::string_view name) {
  if (size_ >= buckets_.size() / 2) {
    grow();
  }
  const std::size_t hash = std::hash<std::string_view>()(name);
  if (Topic* const found = find(hash, name)) {
    return *found;
  }
  Topic& made = *new Topic(hash, name);
  buckets_[hash & (buckets_.size() - 1)].push_back(made);
  ++size_;
  return made;
}

void TopicIndex::remove(Topic& topic) noexcept {
  delete &topic;
  if (--size_ == 0 && buckets_.size() > fewest_buckets) {
    buckets_ = std::vector<List<Topic>>();
  }
}

void TopicIndex::grow() {
  std::vector<List<Topic>> more(std::max(2 * buckets_.size(), fewest_buckets));
  for (const List<Topic>& bucket : buckets_) {
    bucket.for_each([&](Topic& topic) { more[topic.hash & (more.size() - 1)].push_back(topic); });
  }
  buckets_.swap(more);
}

} // namespace bulkhead
