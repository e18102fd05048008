#include "report/rendering/wording.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "text/printable.hpp"
#include "text/words.hpp"

namespace bulkhead {
namespace {

bool runs(View plugin) {
  return plugin["state"].string() == "active" || plugin["state"].string() == "degraded";
}

std::string trouble_of(View plugin) {
  const std::string_view state = plugin["state"].string();
  const std::string_view phase = plugin["cause"]["phase"].string();
  if (plugin["cause"]["code"].string() == "loop_blocked") {
    return "blocks the loop";
  }
  if (state == "degraded") {
    return "runs with reduced function";
  }
  if (state == "disabled") {
    return "is disabled";
  }
  if (plugin["cause"].is_null()) {
    return "is still starting";
  }
  const char* const failure = phase == "load"     ? "failed to load"
                              : phase == "config" ? "has a wrong setting"
                              : phase == "plan"   ? "cannot start"
                              : phase == "run"    ? "failed while running"
                              : phase == "stop"   ? "failed to stop"
                                                  : "failed to start";
  return state == "starting" || state == "waiting"
             ? fmt::format("{}, and will be tried again", failure)
             : failure;
}

std::string age_shown(double milliseconds) {
  const double seconds = std::max(milliseconds, 0.0) / 1000;
  return seconds < 120      ? fmt::format("{:.0f} s", seconds)
         : seconds < 7200   ? fmt::format("{:.0f} min", seconds / 60)
         : seconds < 172800 ? fmt::format("{:.0f} h", seconds / 3600)
                            : fmt::format("{:.0f} days", seconds / 86400);
}

} // namespace

std::string shown(View text) {
  return printable_line(text.string());
}

std::vector<std::string> all_shown(View texts) {
  std::vector<std::string> all;
  for (const View text : texts.items()) {
    all.push_back(shown(text));
  }
  return all;
}

std::string milliseconds_shown(View value) {
  const double milliseconds = value.double_or(0);
  return milliseconds < 10     ? fmt::format("{:.1f} ms", milliseconds)
         : milliseconds < 1000 ? fmt::format("{:.0f} ms", milliseconds)
                               : fmt::format("{:.1f} s", milliseconds / 1000);
}

std::string instance_shown(View instance) {
  const std::string_view phase = instance["phase"].string();
  const char* const fate = instance["running"].bool_or(false)
                               ? (phase == "booting" ? "still booting" : "running")
                           : phase == "stopped" ? "no longer running"
                           : phase == "booting" ? "died while booting"
                                                : "died without a shutdown";
  const View age = instance["age_ms"];
  return fmt::format("process {}, started {}, {}{}", instance["pid"].integer_or(0),
                     shown(instance["started_at"]), fate,
                     age.is_null() ? "" : "; stored " + age_shown(age.double_or(0)) + " ago");
}

std::string shortening_shown(View report) {
  if (!report["shortened"].bool_or(false)) {
    return "";
  }
  const std::int64_t left_out = report["plugins_left_out"].integer_or(0);
  return fmt::format("this report was too large, and was shortened: it lacks details{}",
                     left_out != 0 ? fmt::format(", and {} plugins", left_out) : "");
}

std::string outcome_shown(View report) {
  return report["death"].is_null() ? shown(report["outcome"]) : "failed";
}

std::string verdict(View report) {
  if (!report["death"].is_null()) {
    return shown(report["death"]["message"]);
  }
  if (!report["cause"].is_null()) {
    return "the config was refused";
  }
  const auto plugins = report["plugins"].items();
  const auto enabled = [](View plugin) { return plugin["state"].string() != "disabled"; };
  const auto total = std::ranges::count_if(plugins, enabled);
  const auto idle = std::ranges::count_if(
      plugins, [](View plugin) { return plugin["state"].string() == "idle"; });
  return fmt::format("{} of {} plugin{} active in {}{}", std::ranges::count_if(plugins, runs),
                     total, total == 1 ? "" : "s", milliseconds_shown(report["boot_ms"]),
                     idle != 0 ? fmt::format("; {} idle until called", idle) : "");
}

std::string what_happened(View plugin) {
  return fmt::format("({}) {}", plugin["required"].bool_or(false) ? "required" : "optional",
                     trouble_of(plugin));
}

std::string remarks(View plugin) {
  std::vector<std::string> parts;
  if (const auto awaited = all_shown(plugin["waiting_for"]); !awaited.empty()) {
    parts.push_back("for " + join_names(awaited));
  }
  if (plugin["details"]["summary"].is(BH_STRING)) {
    parts.push_back(shown(plugin["details"]["summary"]));
  }
  if (plugin["isolation"].string() == "process") {
    const View why = plugin["isolated_because"];
    const char* const how = plugin["sandbox"].is_null() ? "isolated" : "sandboxed";
    parts.push_back(why.is_null() ? how : "isolated, since " + shown(why));
  }
  if (const std::int64_t denied = plugin["fds"]["denied"].integer_or(0)) {
    parts.push_back(fmt::format("{} requests for descriptors denied (limit {})", denied,
                                plugin["fds"]["limit"].integer_or(0)));
  }
  if (const std::int64_t raw = plugin["fds"]["likely_raw"].integer_or(0)) {
    parts.push_back(fmt::format("probably {} descriptors outside its quota (limit {})", raw,
                                plugin["fds"]["limit"].integer_or(0)));
  }
  if (const std::int64_t restarts = plugin["restarts"].integer_or(0)) {
    parts.push_back(fmt::format("{} restart{}", restarts, restarts == 1 ? "" : "s"));
  }
  return join_names(parts);
}

std::vector<RootCause> root_causes(View report) {
  std::map<std::string_view, std::vector<View>> blocked;
  for (const View plugin : report["plugins"].items()) {
    for (const View root : plugin["root_causes"].items()) {
      blocked[root.string()].push_back(plugin);
    }
  }
  std::vector<RootCause> roots;
  for (const View plugin : report["plugins"].items()) {
    const bool explained = !plugin["cause"].is_null() && plugin["state"].string() != "disabled";
    if (explained || blocked.contains(plugin["id"].string())) {
      roots.push_back({plugin, blocked[plugin["id"].string()]});
    }
  }
  // A missing provider is often the echo of a library that did not load.
  std::ranges::stable_sort(roots, {}, [](const RootCause& root) {
    return std::tuple(runs(root.plugin),
                      root.plugin["cause"]["code"].string() == "missing_provider",
                      !root.plugin["required"].bool_or(false), SIZE_MAX - root.blocked.size());
  });
  return roots;
}

std::string blocked_names(const RootCause& root) {
  std::vector<std::string> names;
  for (const View plugin : root.blocked) {
    names.push_back(shown(plugin["id"]));
  }
  return join_names(names);
}

std::string fix_for(const RootCause& root) {
  // A disabled plugin that blocks others has no cause, and so no fix of its own.
  return root.plugin["cause"].is_null() && root.plugin["state"].string() == "disabled"
             ? "enable it, or disable what it blocks"
             : shown(root.plugin["cause"]["fix"]);
}

std::string more_causes(std::span<const RootCause> roots) {
  std::vector<std::string> names;
  for (const RootCause& root : roots) {
    names.push_back(shown(root.plugin["id"]));
  }
  return fmt::format("{} more root cause{}: {}", roots.size(), roots.size() == 1 ? "" : "s",
                     join_names(names));
}

Concern concern_of(View report, View plugin) {
  const std::string_view state = plugin["state"].string();
  if (report["death"]["plugin"] == plugin["id"]) {
    return Concern::blamed;
  }
  if (state == "disabled") {
    return Concern::disabled;
  }
  if (!plugin["cause"].is_null()) {
    return Concern::has_cause;
  }
  if (state == "starting" || plugin["restarts"].integer_or(0) != 0 ||
      plugin["fds"]["denied"].integer_or(0) != 0 ||
      plugin["fds"]["likely_raw"].integer_or(0) != 0) {
    return Concern::strained;
  }
  return state == "waiting" ? Concern::waits : Concern::none;
}

std::string more_by_state(std::span<const View> plugins) {
  std::map<std::string, std::size_t> counts;
  for (const View plugin : plugins) {
    ++counts[shown(plugin["state"])];
  }
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [state, count] : counts) {
    parts.push_back(fmt::format("{} {}", count, state));
  }
  return parts.size() == 1 && plugins.size() > 1
             ? fmt::format("{} more, all {}", plugins.size(), counts.begin()->first)
             : fmt::format("{} more: {}", plugins.size(), join_names(parts));
}

std::string blame_for(View death) {
  return death["plugin"].is_null() ? "the evidence points to no plugin"
                                   : "the evidence points to " + shown(death["plugin"]);
}

std::string running_at_death(View death) {
  std::vector<std::string> parts;
  for (const View each : death["running"].items()) {
    parts.push_back(fmt::format("{} ({})", shown(each["plugin"]), shown(each["in"])));
  }
  return join_names(parts);
}

} // namespace bulkhead
