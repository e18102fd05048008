// The inventory's memory: an entry for each id, at about 90 bytes beside its text.
//
// A standard map would take more, and could not be walked in steps while it changes, as writing
// the index does.
#pragma once

#include <deque>
#include <memory_resource>
#include <vector>

#include "session-cache/memory/reading.hpp"

namespace bulkhead::sessions {

// Orders looks at the disk: one that began later has a greater ticket.
using Ticket = std::uint64_t;

struct Entry {
  FileVersion version{};
  std::int64_t time = no_time;
  Ticket seen = 0;       // 0: the rest is a hint from the index, and no answer depends on it
  char* bytes = nullptr; // the id, then the text; null in an entry that is free
  std::uint32_t text_size = 0;
  std::uint8_t id_size = 0;
  Validity validity = Validity::absent;
  bool reusable : 1 = false;
  bool in_store : 1 = false;
  bool moved : 1 = false; // its place in the list must be found again

  [[nodiscard]] std::string_view id() const { return {bytes, id_size}; }
  [[nodiscard]] std::string_view text() const { return {bytes + id_size, text_size}; }
  [[nodiscard]] Validity known() const { return seen != 0 ? validity : Validity::absent; }
  [[nodiscard]] Reading reading() const { return {validity, reusable, version, time, text()}; }
};

// Entries never move. A removed one stays in place, free, until another id takes it.
class EntryTable {
public:
  Entry* find(std::string_view id);
  Entry& find_or_add(std::string_view id, std::string_view text = {});
  void set_text(Entry& entry, std::string_view text);
  void remove(Entry& entry);

  // Free ones included.
  std::pmr::deque<Entry>& all() { return entries_; }

private:
  struct Slot {
    std::uint32_t hash = 0;
    std::uint32_t number = 0; // of the entry, from 1; 0 in an empty slot
  };

  std::size_t locate(std::string_view id, std::uint32_t hash);
  void store_bytes(Entry& entry, std::string_view id, std::string_view text);
  void grow();

  // The longest summary fits a pool: larger blocks are kept in a list that is slow to change.
  std::pmr::unsynchronized_pool_resource pool_{{.largest_required_pool_block = 65536}};
  std::pmr::deque<Entry> entries_{&pool_};
  std::vector<std::uint32_t> free_;
  std::vector<Slot> slots_ = std::vector<Slot>(64); // linear probing; a power of two
};

} // namespace bulkhead::sessions
