#include "services/topic_index.hpp"

#include <algorithm>
#include <utility>

namespace bulkhead {
namespace {

constexpr std::size_t fewest_topic_slots = 16;

std::size_t hash_of_topic(std::string_view name) {
  return std::hash<std::string_view>()(name);
}

} // namespace

std::size_t TopicIndex::place_of(std::size_t hash, std::string_view name) const {
  std::size_t place = wrap(hash);
  while (slots_[place].topic && (slots_[place].hash != hash || slots_[place].topic->name != name)) {
    place = wrap(place + 1);
  }
  return place;
}

Topic* TopicIndex::find(std::string_view name) const {
  return size_ != 0 ? slots_[place_of(hash_of_topic(name), name)].topic.get() : nullptr;
}

Topic& TopicIndex::find_or_add(std::string_view name) {
  if (size_ >= slots_.size() / 4 * 3) {
    grow();
  }
  const std::size_t hash = hash_of_topic(name);
  Slot& slot = slots_[place_of(hash, name)];
  if (!slot.topic) {
    slot = {hash, std::make_unique<Topic>(name)};
    ++size_;
  }
  return *slot.topic;
}

void TopicIndex::remove(const Topic& topic) noexcept {
  std::size_t gap = place_of(hash_of_topic(topic.name), topic.name);
  slots_[gap].topic.reset();
  // A search stops at a free slot, so each topic whose search passes the gap moves into it.
  for (std::size_t next = wrap(gap + 1); slots_[next].topic; next = wrap(next + 1)) {
    if (wrap(next - slots_[next].hash) >= wrap(next - gap)) {
      slots_[gap] = std::move(slots_[next]);
      gap = next;
    }
  }
  if (--size_ == 0 && slots_.size() > fewest_topic_slots) {
    slots_ = std::vector<Slot>();
  }
}

void TopicIndex::grow() {
  const std::size_t count = std::max(2 * slots_.size(), fewest_topic_slots);
  for (Slot& slot : std::exchange(slots_, std::vector<Slot>(count))) {
    if (slot.topic) {
      std::size_t place = wrap(slot.hash);
      while (slots_[place].topic) {
        place = wrap(place + 1);
      }
      slots_[place] = std::move(slot);
    }
  }
}

} // namespace bulkhead
