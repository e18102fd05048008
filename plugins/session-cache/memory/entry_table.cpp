#include "session-cache/memory/entry_table.hpp"

#include <utility>

namespace bulkhead::sessions {
namespace {

std::uint32_t hash_of_id(std::string_view id) {
  return static_cast<std::uint32_t>(std::hash<std::string_view>()(id));
}

} // namespace

// The slot that holds `id`, or the empty one where it belongs.
std::size_t EntryTable::locate(std::string_view id, std::uint32_t hash) {
  const std::size_t mask = slots_.size() - 1;
  std::size_t at = hash & mask;
  while (slots_[at].number != 0 &&
         (slots_[at].hash != hash || entries_[slots_[at].number - 1].id() != id)) {
    at = (at + 1) & mask;
  }
  return at;
}

Entry* EntryTable::find(std::string_view id) {
  const std::uint32_t number = slots_[locate(id, hash_of_id(id))].number;
  return number != 0 ? &entries_[number - 1] : nullptr;
}

Entry& EntryTable::find_or_add(std::string_view id, std::string_view text) {
  if (entries_.size() * 4 >= slots_.size() * 3) {
    grow();
  }
  const std::uint32_t hash = hash_of_id(id);
  Slot& slot = slots_[locate(id, hash)];
  if (slot.number == 0) {
    if (free_.empty()) {
      entries_.emplace_back();
      free_.push_back(static_cast<std::uint32_t>(entries_.size()));
    }
    store_bytes(entries_[free_.back() - 1], id, text);
    slot = {hash, free_.back()};
    free_.pop_back();
  }
  return entries_[slot.number - 1];
}

void EntryTable::set_text(Entry& entry, std::string_view text) {
  if (entry.text() != text) {
    const Entry before = entry;
    store_bytes(entry, before.id(), text);
    pool_.deallocate(before.bytes, before.id_size + before.text_size, 1);
  }
}

void EntryTable::remove(Entry& entry) {
  const std::size_t mask = slots_.size() - 1;
  std::size_t gap = locate(entry.id(), hash_of_id(entry.id()));
  free_.push_back(slots_[gap].number);
  // Moves back each follower whose probe would otherwise stop at the gap.
  for (std::size_t at = (gap + 1) & mask; slots_[at].number != 0; at = (at + 1) & mask) {
    if (((at - slots_[at].hash) & mask) >= ((at - gap) & mask)) {
      slots_[std::exchange(gap, at)] = slots_[at];
    }
  }
  slots_[gap] = {};
  pool_.deallocate(entry.bytes, entry.id_size + entry.text_size, 1);
  entry = {.moved = entry.moved};
}

void EntryTable::store_bytes(Entry& entry, std::string_view id, std::string_view text) {
  char* bytes = static_cast<char*>(pool_.allocate(id.size() + text.size(), 1));
  text.copy(bytes + id.copy(bytes, id.size()), text.size());
  entry.bytes = bytes;
  entry.id_size = static_cast<std::uint8_t>(id.size());
  entry.text_size = static_cast<std::uint32_t>(text.size());
}

void EntryTable::grow() {
  std::vector<Slot> larger(slots_.size() * 2);
  const std::size_t mask = larger.size() - 1;
  for (const Slot& slot : slots_) {
    if (slot.number != 0) {
      std::size_t at = slot.hash & mask;
      while (larger[at].number != 0) {
        at = (at + 1) & mask;
      }
      larger[at] = slot;
    }
  }
  slots_ = std::move(larger);
}

} // namespace bulkhead::sessions
