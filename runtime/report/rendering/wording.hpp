// What the report says to a person, as text or as a page. No result has a control character.
#pragma once

#include <bulkhead/cpp/report_view.hpp>

#include <span>
#include <string>
#include <vector>

#include "text/headline.hpp"

namespace bulkhead {

std::vector<std::string> all_shown(const std::vector<std::string_view>& texts);

// "process 412, started 2026-01-02T03:04:05Z, running; stored 2 s ago"
std::string instance_shown(bh::InstanceView instance);

// Nothing, unless details were left out for size.
std::string shortening_shown(bh::ReportView report);

// What follows a root cause's id, such as "(optional) failed to load".
std::string what_happened(bh::PluginView plugin);

// What follows a plugin's state, such as "for search, isolated".
std::string remarks(bh::PluginView plugin);

// It runs, but calls to it have failed and none has succeeded.
bool fails_every_call(bh::PluginView plugin);

// Those that run though every call fails, or that have had a crash which is not their present
// cause. The first kind comes first, and then the latest crash.
std::vector<bh::PluginView> plugins_with_incidents(bh::ReportView report);

// False if it has had none, or its cause tells of the same.
bool has_earlier_crash(bh::PluginView plugin);

// What follows the id of such a plugin, such as "last crashed at 2026-01-02T03:04:05Z".
std::string incident_shown(bh::ReportView report, bh::PluginView plugin);

// How many of a backtrace's inner frames to show at first: at most eight, and none of those by
// which the system and the runtime came to call the plugin.
std::size_t count_telling_frames(const std::vector<std::string_view>& frames);

// "png.convert", also for a call to `png@id`.
std::string method_shown(std::string_view service, std::string_view method);

struct RootCause {
  bh::PluginView plugin;
  std::vector<bh::PluginView> blocked;
};

// The gravest first.
std::vector<RootCause> root_causes(bh::ReportView report);

std::string blocked_names(const RootCause& root);
std::string fix_for(const RootCause& root);

// "3 more root causes: a, b, c"
std::string more_causes(std::span<const RootCause> roots);

// How soon a reader should see a plugin.
enum class Concern { blamed, has_cause, strained, waits, none, disabled };
Concern concern_of(bh::ReportView report, bh::PluginView plugin);

// "45 more: 40 active, 5 waiting"
std::string more_by_state(std::span<const bh::PluginView> plugins);

// Of a `death`: "the evidence points to search", and "search (callback), thumbnails (job)".
std::string blame_for(bh::DeathView death);
std::string running_at_death(bh::DeathView death);

} // namespace bulkhead
