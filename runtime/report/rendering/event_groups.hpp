// The report's events for a person: with the time of day, and each repeat told once.
#pragma once

#include <string>
#include <vector>

#include "base/result.hpp"

namespace bulkhead {

// Events of one code and plugin, whose messages differ at most in quantities.
struct EventGroup {
  View first;
  View last;
  std::size_t count = 0;
};

// Else it is the runtime that says it.
bool is_said_by_plugin(View event);

// In the order of their last events.
std::vector<EventGroup> group_events(View report);

// "2026-01-02T03:04:05Z". If the report does not say when it started, "+1.2 s".
std::string event_time_shown(View report, View event);

// "7 times since 2026-01-02T03:04:05Z", or nothing for a single event.
std::string repeats_shown(View report, const EventGroup& group);

} // namespace bulkhead
