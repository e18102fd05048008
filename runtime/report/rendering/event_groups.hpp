// The report's events for a person: with the time of day, and each repeat told once.
#pragma once

#include <bulkhead/cpp/report_view.hpp>

#include <string>
#include <vector>

namespace bulkhead {

// Events of one code and plugin, whose messages differ at most in quantities.
struct EventGroup {
  bh::EventView first;
  bh::EventView last;
  std::size_t count = 0;
};

// In the order of their last events.
std::vector<EventGroup> group_events(bh::ReportView report);

// An `at_ms` as "2026-01-02T03:04:05Z". If the report does not say when it started, "+1.2 s".
std::string time_shown(bh::ReportView report, double at_ms);

// "7 times since 2026-01-02T03:04:05Z", or nothing for a single event.
std::string repeats_shown(bh::ReportView report, const EventGroup& group);

} // namespace bulkhead
