// What the report says to a person, as text or as a page. No result has a control character.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/result.hpp"

namespace bulkhead {

std::string shown(View text);
std::vector<std::string> all_shown(View texts);
std::string milliseconds_shown(View value);

// "process 412, started 2026-01-02T03:04:05Z, running; stored 2 s ago"
std::string instance_shown(View instance);

// Nothing, unless details were left out for size.
std::string shortening_shown(View report);

std::string outcome_shown(View report);

// What follows the outcome, such as "9 of 12 plugins active in 14 ms".
std::string verdict(View report);

// What follows a root cause's id, such as "(optional) failed to load".
std::string what_happened(View plugin);

// What follows a plugin's state, such as "for search, isolated".
std::string remarks(View plugin);

struct RootCause {
  View plugin;
  std::vector<View> blocked;
};

// The gravest first.
std::vector<RootCause> root_causes(View report);

std::string blocked_names(const RootCause& root);
std::string fix_for(const RootCause& root);

// "3 more root causes: a, b, c"
std::string more_causes(std::span<const RootCause> roots);

// How soon a reader should see a plugin.
enum class Concern { blamed, has_cause, strained, waits, none, disabled };
Concern concern_of(View report, View plugin);

// "45 more: 40 active, 5 waiting"
std::string more_by_state(std::span<const View> plugins);

// Of a `death`: "the evidence points to search", and "search (callback), thumbnails (job)".
std::string blame_for(View death);
std::string running_at_death(View death);

} // namespace bulkhead
