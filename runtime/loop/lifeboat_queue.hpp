// Decides which of the lifeboat's work begins next. It has no threads, no mutex and no clock, so a
// test can drive it. docs/reference/locks.md, under "Sharing the lifeboat", gives the same rules
// for users.
//
// - Normally one piece of work runs at a time. Owners take turns, and each one's work runs in
// order.
// - Once a piece has run for `slow_after`, other owners' work on other paths begins beside it.
// - Once it has run for `hung_after`, so does its own owner's work on other paths.
// - Two pieces never run on one path at once, so a path that hangs holds one thread.
#pragma once

#include <chrono>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "base/pinned.hpp"

namespace bulkhead {

class LifeboatQueue : Pinned {
  struct Owner;
  struct Entry;

public:
  using Time = std::chrono::steady_clock::time_point;
  using Ticket = std::list<Entry>::iterator;

  static constexpr std::chrono::milliseconds slow_after{20};
  static constexpr std::chrono::milliseconds hung_after{2000};

  // An owner's next piece does not begin while it has this many running, or this many results that
  // it has not collected.
  static constexpr std::size_t most_running = 4;
  static constexpr std::size_t most_uncollected = 4;

  struct Work {
    std::string owner; // a plugin's id, or empty for the runtime
    std::string path;
    std::function<void()> function;
  };

  // The ticket must be given to `collect`, once.
  Ticket add(Work work);

  // For work that has no result.
  void add_and_forget(Work work);

  // The same, but it goes ahead of all other work, unless its owner has work waiting for the same
  // path. Returns whether it did.
  bool add_urgent(Work work);

  // Ends a ticket. Returns true if its work had not begun: then it never will.
  bool collect(Ticket ticket);

  struct Begun {
    Ticket ticket; // for `finish`
    std::function<void()> function;
  };

  // Neither allocates.
  std::optional<Begun> begin_next(Time now);
  void finish(Ticket ticket);

  [[nodiscard]] bool has_waiting() const { return waiting_count_ != 0; }
  [[nodiscard]] bool has_running() const { return !running_.empty(); }

  // Whether work is running that began less than `age` ago.
  [[nodiscard]] bool runs_younger_than(std::chrono::milliseconds age, Time now) const;

  // Whether hung work keeps this owner from this path.
  [[nodiscard]] bool is_hung(const std::string& owner, const std::string& path, Time now) const;

private:
  using Entries = std::list<Entry>;
  enum class State { waiting, running, finished };

  struct Entry {
    Work work;
    std::list<Owner>::iterator owner;
    Entries* list; // the one that it is in
    bool has_ticket;
    State state = State::waiting;
    Time began{};
    std::unique_ptr<Entries> set_aside = std::make_unique<Entries>(); // waiting for it, while hung
  };

  struct Owner {
    std::string id;
    Entries waiting{};
    std::map<std::string, std::size_t> waiting_by_path{}; // wherever those entries are
    std::size_t entries = 0;
    std::size_t running = 0;
    std::size_t uncollected = 0;
  };

  Ticket insert(Work work, bool has_ticket);
  static void move(Ticket entry, Entries& to, Entries::iterator before);
  void stop_waiting(Entry& entry);
  void erase(Ticket entry);
  [[nodiscard]] const Entry* running_on(const std::string& path) const;
  std::optional<Ticket> next_of(Owner& owner, Time now);
  std::optional<Ticket> choose(Time now);

  std::list<Owner> owners_; // in the order of their turns; only those that have entries
  std::map<std::string, std::list<Owner>::iterator> owners_by_id_;
  Entries urgent_;
  Entries running_; // oldest first
  Entries finished_;
  std::size_t waiting_count_ = 0;
};

} // namespace bulkhead
