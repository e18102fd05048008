#include "report/rendering/event_groups.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "report/rendering/wording.hpp"
#include "text/quantities.hpp"

namespace bulkhead {
namespace {

// "again in 200 ms" and "again in 1.6 s" become the same. Digits inside a name stay.
std::string without_quantities(std::string_view message) {
  std::string pattern;
  bool after_number = false;
  while (!message.empty()) {
    const std::string_view word = message.substr(0, message.find(' '));
    message.remove_prefix(std::min(word.size() + 1, message.size()));
    const std::string_view letters = word.substr(0, word.find_first_of(",.:;)"));
    const bool is_unit = after_number && (letters == "ms" || letters == "s");
    after_number = word.find_first_not_of("0123456789.,:;()") == std::string_view::npos;
    pattern.append(after_number || is_unit ? "#" : word).append(" ");
  }
  return pattern;
}

} // namespace

std::vector<EventGroup> group_events(bh::ReportView report) {
  std::vector<EventGroup> groups;
  std::map<std::tuple<std::string_view, std::string_view, bool, std::string>, std::size_t> places;
  const auto events = report.events();
  for (std::size_t index = events.size(); index-- != 0;) {
    const bh::EventView event = events[index];
    const auto [place, fresh] =
        places.try_emplace({event.code(), event.plugin(), event.is_said_by_plugin(),
                            without_quantities(event.message())},
                           groups.size());
    if (fresh) {
      groups.push_back({event, event});
    }
    groups[place->second].first = event;
    ++groups[place->second].count;
  }
  std::ranges::reverse(groups);
  return groups;
}

std::string time_shown(bh::ReportView report, double at_ms) {
  constexpr double century_ms = 3.2e12;
  const std::optional<std::int64_t> started = parse_utc(report.instance().started_at());
  return started && at_ms >= 0 && at_ms < century_ms
             ? utc_text(*started + static_cast<std::int64_t>(at_ms))
             : "+" + milliseconds_shown(at_ms);
}

std::string repeats_shown(bh::ReportView report, const EventGroup& group) {
  return group.count == 1 ? ""
                          : fmt::format("{} times since {}", group.count,
                                        time_shown(report, group.first.at_ms()));
}

} // namespace bulkhead
