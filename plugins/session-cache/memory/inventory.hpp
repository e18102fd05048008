// All that is known of the records and the store. It touches no disk.
//
// Jobs share it. The loop thread never locks it, so nothing on the loop takes time in proportion to
// the number of records: each job brings back a InventoryUpdate instead.
//
// A job takes a ticket, which is a rising number, before it reads the disk, and passes it in with
// what it found. Of two readings of one file the inventory keeps that with the greater ticket, in
// whichever order they arrive.
#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <span>

#include "session-cache/memory/entry_table.hpp"

namespace bulkhead::sessions {

inline constexpr std::size_t max_named_problems = 20;
inline constexpr std::size_t max_named_changes = 256;

struct Counts {
  std::int64_t loaded = 0;
  std::int64_t corrupt = 0;
  std::int64_t unsupported = 0;
  std::int64_t unreadable = 0;
  std::int64_t orphans = 0;  // among the loaded
  std::int64_t sessions = 0; // in the list, orphans aside

  [[nodiscard]] std::int64_t bad() const { return corrupt + unsupported + unreadable; }
  bool operator==(const Counts&) const = default;
};

struct Problem {
  std::string file;
  Validity validity = Validity::absent;
  std::string reason;

  bool operator==(const Problem&) const = default;
};

// What a scan learned of the records as a whole.
struct ScanSummary {
  bool complete = false;
  bool single_file = false;         // the records come from the older layout
  std::optional<Problem> trouble{}; // with the directory or the single file itself
  bool single_file_changed = false; // since it was unpacked

  bool operator==(const ScanSummary&) const = default;
};

struct StoreListing {
  std::vector<std::string> ids{};
  bool exists = false;
  std::string trouble{}; // the first error

  // Only then can a record be called an orphan.
  [[nodiscard]] bool whole() const { return exists && trouble.empty(); }
};

struct InventoryState {
  ScanSummary last_scan{};
  Counts counts{};
  std::vector<Problem> problems{}; // the first by name
  std::string store_trouble{};

  bool operator==(const InventoryState&) const = default;
};

struct InventoryUpdate {
  std::uint64_t serial = 0; // a later update has a greater one
  InventoryState state{};
  std::vector<std::string> changed{}; // ids, since the last update
  bool many_changed = false;          // too many to name
  bool index_outdated = false;
};

// A place in the list: newest first, and by id among equals.
struct Position {
  std::int64_t time = std::numeric_limits<std::int64_t>::max();
  std::string_view id{};

  friend bool operator<(const Position& left, const Position& right) {
    return left.time != right.time ? left.time > right.time : left.id < right.id;
  }
};

struct Row {
  Position position;
  std::string_view summary; // empty for a session whose record is missing or bad
  bool orphan;
};

// A file's present version, and whether the inventory already has its reading.
struct VersionCheck {
  std::string_view id;
  std::optional<FileVersion> version{};
  bool confirmed = false;
};

class Inventory {
public:
  Ticket ticket() { return ++clock_; }

  // Keeps readings from the index. Each counts only once it is confirmed.
  void hint(std::span<const Finding> findings);
  void confirm(Ticket ticket, std::span<VersionCheck> checks);
  void record(Ticket ticket, std::span<const Finding> findings);

  // Ends a scan that took `ticket` before it listed the records: removes each record that no job
  // has seen since.
  void conclude(Ticket ticket, ScanSummary last_scan);
  void set_store(Ticket ticket, const StoreListing& store);

  // Visits the rows after `after` until `visit` returns false. Gives the state of that moment.
  InventoryState list(Position after, bool with_orphans,
                      const std::function<bool(const Row&)>& visit);

  // Visits reusable readings from number `next` on, until `visit` returns false. Gives the number
  // at which to go on, or nothing at the end.
  std::optional<std::size_t> export_readings(std::size_t next,
                                             const std::function<bool(const Finding&)>& visit);

  // Where the last scan found a record, if that scan read the single file.
  std::optional<FileVersion> place_in_single_file(std::string_view id);
  std::vector<std::string> corrupt_ids(); // sorted
  bool has_reusable_readings();
  InventoryUpdate take_update();

private:
  struct Ranked {
    std::int64_t time;
    const Entry* entry;
  };

  template <class Change> void alter(Entry& entry, Change change);
  void tally(const Entry& entry, int sign);
  void assign(Entry& entry, const Reading& reading);
  void note_change(std::string_view id);
  void restore_order();
  [[nodiscard]] InventoryState state() const;

  std::atomic<Ticket> clock_ = 0;
  std::mutex mutex_;
  EntryTable table_;
  Ticket concluded_ = 0;
  ScanSummary last_scan_;

  Ticket store_seen_ = 0;
  bool store_whole_ = false;
  std::string store_trouble_;
  std::vector<Entry*> in_store_;

  Counts counts_; // as if the store were whole
  std::int64_t reusable_ = 0;
  std::map<std::string, const Entry*, std::less<>> problems_;

  // The list is sorted only when someone reads it.
  std::vector<Ranked> order_;
  std::vector<Entry*> moved_;

  std::uint64_t serial_ = 0;
  std::vector<std::string> changed_;
  bool many_changed_ = false;
  bool index_outdated_ = false;
};

} // namespace bulkhead::sessions
