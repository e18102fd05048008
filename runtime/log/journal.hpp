// What has happened that an operator should know of. It becomes the report's `events`.
//
// It is bounded, so events have to go. The runtime's and the plugins' have room of their own, and
// in each the loss falls on whoever has the most. So no flood pushes out another's event.
#pragma once

#include <array>
#include <deque>
#include <functional>
#include <map>
#include <string>

#include "base/timer.hpp"
#include "log/log.hpp"

namespace bulkhead {

class Journal : Pinned {
public:
  enum class Author : std::uint8_t { runtime, plugin };

  struct Event {
    std::uint64_t at_ns;
    bh_log_level level;
    std::string code;
    std::string plugin; // whom it concerns, if anyone
    std::string message;
    Author author = Author::runtime;

    // For Log::redact.
    [[nodiscard]] std::string_view words_of() const {
      return author == Author::plugin ? std::string_view(plugin) : std::string_view();
    }
  };

  // With a link to a host, events go there, and are neither kept nor logged here.
  Journal(const TimerQueue& clock, Log& log, HostLink* host_link, std::function<void()> added)
      : clock_(clock), log_(log), host_link_(host_link), added_(std::move(added)) {}

  // It goes to the log too. If memory is short, it only counts as dropped. [loop thread]
  void add(bh_log_level level, std::string_view code, const std::string& plugin,
           std::string_view message, Author author = Author::runtime);

  [[nodiscard]] const std::deque<Event>& events() const { return events_; }
  [[nodiscard]] std::uint64_t dropped() const { return dropped_; }

private:
  // A plugin, and for the runtime's events also a code: a plugin can provoke some of those at will.
  using Group = std::pair<std::string, std::string>;
  struct Room {
    std::map<Group, std::size_t> counts;
    std::size_t total = 0;
  };

  static Group group_of(const Event& event);
  void drop_one(Author author);

  const TimerQueue& clock_;
  Log& log_;
  HostLink* host_link_;
  std::function<void()> added_;
  std::deque<Event> events_;
  std::array<Room, 2> rooms_; // by author
  std::uint64_t dropped_ = 0;
};

} // namespace bulkhead
