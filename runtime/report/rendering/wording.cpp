#include "report/rendering/wording.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "report/rendering/event_groups.hpp"
#include "text/printable.hpp"
#include "text/words.hpp"

namespace bulkhead {
namespace {

std::string trouble_of(bh::PluginView plugin) {
  const auto state = plugin.state();
  const auto phase = plugin.cause().phase();
  if (plugin.cause().code() == bh::CauseCode::loop_blocked) {
    return "blocks the loop";
  }
  if (plugin.cause().code() == bh::CauseCode::kept_code) {
    return "runs its earlier code";
  }
  if (plugin.cause().code() == bh::CauseCode::crash_loop) {
    return plugin.runs() ? "is in a crash loop" : "is in a crash loop, and will be tried again";
  }
  if (state == bh::PluginState::degraded) {
    return "runs with reduced function";
  }
  if (state == bh::PluginState::disabled) {
    return "is disabled";
  }
  if (!plugin.cause()) {
    return "is still starting";
  }
  const char* const failure = phase == bh::CausePhase::load     ? "failed to load"
                              : phase == bh::CausePhase::config ? "has a wrong setting"
                              : phase == bh::CausePhase::plan   ? "cannot start"
                              : phase == bh::CausePhase::run    ? "failed while running"
                              : phase == bh::CausePhase::stop   ? "failed to stop"
                                                                : "failed to start";
  return state == bh::PluginState::starting || state == bh::PluginState::waiting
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

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string all_failed_shown(bh::UsageView usage) {
  return usage.calls() == 1 ? "its only call failed"
                            : fmt::format("all {} calls failed", usage.calls());
}

// Only what is not zero, so that a pool at rest is "a pool of 4".
std::string pool_shown(bh::PoolView pool) {
  std::vector<std::string> parts;
  if (const std::int64_t busy = pool.count_instances("busy")) {
    parts.push_back(fmt::format("{} busy", busy));
  }
  if (const std::int64_t waiting = pool.waiting_calls()) {
    parts.push_back(counted(waiting, "call") + " waiting");
  }
  if (const std::int64_t ended = pool.ended_in_calls()) {
    parts.push_back(counted(ended, "instance") + " ended in a call");
  }
  if (const std::int64_t failed = pool.failed()) {
    parts.push_back(counted(failed, "instance") + " failed");
  }
  return fmt::format("a pool of {}{}", pool.size(),
                     parts.empty() ? "" : " (" + join_names(parts) + ")");
}

// A frame ends in its module, as in "(search.so+0x11a9)".
bool is_frame_of_runtime_or_system(std::string_view frame) {
  const std::string_view module = frame.substr(frame.rfind('(') + 1);
  return std::ranges::any_of(
      std::array{"bulkhead", "libbulkhead", "libuv", "libc.", "libstdc++", "ld-"},
      [module](const char* name) { return module.starts_with(name); });
}

} // namespace

std::vector<std::string> all_shown(const std::vector<std::string_view>& texts) {
  std::vector<std::string> all;
  all.reserve(texts.size());
  for (const std::string_view text : texts) {
    all.push_back(printable_line(text));
  }
  return all;
}

std::string instance_shown(bh::InstanceView instance) {
  const auto phase = instance.phase();
  const char* const fate = instance.is_running()
                               ? (phase == bh::HostPhase::booting ? "still booting" : "running")
                           : phase == bh::HostPhase::stopped ? "no longer running"
                           : phase == bh::HostPhase::booting ? "died while booting"
                                                             : "died without a shutdown";
  const std::optional<double> age = instance.age_ms();
  return fmt::format("process {}, started {}, {}{}", instance.pid(),
                     printable_line(instance.started_at()), fate,
                     age ? "; stored " + age_shown(*age) + " ago" : "");
}

std::string shortening_shown(bh::ReportView report) {
  if (!report.is_shortened()) {
    return "";
  }
  const std::int64_t left_out = report.plugins_left_out();
  return fmt::format("this report was too large, and was shortened: it lacks details{}",
                     left_out != 0 ? fmt::format(", and {} plugins", left_out) : "");
}

std::string what_happened(bh::PluginView plugin) {
  return fmt::format("({}) {}", plugin.is_required() ? "required" : "optional", trouble_of(plugin));
}

std::string remarks(bh::PluginView plugin) {
  std::vector<std::string> parts;
  if (const auto awaited = all_shown(plugin.waiting_for()); !awaited.empty()) {
    parts.push_back("for " + join_names(awaited));
  }
  if (plugin.details()["summary"].is(BH_STRING)) {
    parts.push_back(printable_line(plugin.details()["summary"].string()));
  }
  if (plugin.is_isolated()) {
    const std::string_view why = plugin.isolated_because();
    const char* const how = plugin.sandbox() ? "sandboxed" : "isolated";
    parts.push_back(why.empty() ? how : "isolated, since " + printable_line(why));
  }
  if (plugin.pool()) {
    parts.push_back(pool_shown(plugin.pool()));
  }
  if (fails_every_call(plugin)) {
    parts.push_back(all_failed_shown(plugin.usage()));
  }
  if (const std::int64_t denied = plugin.fds().denied()) {
    parts.push_back(
        fmt::format("{} requests for descriptors denied (limit {})", denied, plugin.fds().limit()));
  }
  if (const std::int64_t raw = plugin.fds().likely_raw()) {
    parts.push_back(fmt::format("probably {} descriptors outside its quota (limit {})", raw,
                                plugin.fds().limit()));
  }
  if (const std::int64_t restarts = plugin.restarts()) {
    parts.push_back(counted(restarts, "restart"));
  }
  return join_names(parts);
}

bool fails_every_call(bh::PluginView plugin) {
  return plugin.runs() && plugin.usage().has_only_failed();
}

bool has_earlier_crash(bh::PluginView plugin) {
  const bh::CrashView crash = plugin.last_crash();
  const bh::CauseView cause = plugin.cause();
  return crash &&
         !(cause && cause.backtrace() == crash.backtrace() &&
           (cause.code_name() == crash.code_name() || cause.code() == bh::CauseCode::crash_loop));
}

std::vector<bh::PluginView> plugins_with_incidents(bh::ReportView report) {
  std::vector<bh::PluginView> plugins = report.plugins();
  std::erase_if(plugins, [](bh::PluginView plugin) {
    return !fails_every_call(plugin) && !has_earlier_crash(plugin);
  });
  std::ranges::stable_sort(plugins, std::greater(), [](bh::PluginView plugin) {
    return std::pair(fails_every_call(plugin), plugin.last_crash().at_ms());
  });
  return plugins;
}

std::string incident_shown(bh::ReportView report, bh::PluginView plugin) {
  if (!has_earlier_crash(plugin)) {
    return "runs, but " + all_failed_shown(plugin.usage());
  }
  const bh::CrashView crash = plugin.last_crash();
  const bool ended_itself =
      crash.code() == bh::CauseCode::crashed || crash.code() == bh::CauseCode::exited;
  const char* const what = plugin.pool()  ? "last lost an instance"
                           : ended_itself ? "last crashed"
                                          : "was last ended";
  return fmt::format("{} at {}{}", what, time_shown(report, crash.at_ms()),
                     plugin.runs() && !plugin.pool() ? ", and runs again" : "");
}

std::size_t count_telling_frames(const std::vector<std::string_view>& frames) {
  constexpr std::size_t most = 8;
  const auto outermost =
      std::find_if_not(frames.rbegin(), frames.rend(), is_frame_of_runtime_or_system);
  const auto count = static_cast<std::size_t>(frames.rend() - outermost);
  return std::min(count != 0 ? count : frames.size(), most);
}

std::string method_shown(std::string_view service, std::string_view method) {
  service = service.substr(0, service.find('@'));
  return printable_line(fmt::format("{}{}{}", service, service.empty() ? "" : ".", method));
}

std::vector<RootCause> root_causes(bh::ReportView report) {
  std::map<std::string_view, std::vector<bh::PluginView>> blocked;
  for (const bh::PluginView plugin : report.plugins()) {
    for (const std::string_view root : plugin.root_causes()) {
      blocked[root].push_back(plugin);
    }
  }
  std::vector<RootCause> roots;
  for (const bh::PluginView plugin : report.plugins()) {
    const bool explained = plugin.cause() && plugin.state() != bh::PluginState::disabled;
    if (explained || blocked.contains(plugin.id())) {
      roots.push_back({plugin, blocked[plugin.id()]});
    }
  }
  // A missing provider is often the echo of a library that did not load.
  std::ranges::stable_sort(roots, {}, [](const RootCause& root) {
    return std::tuple(root.plugin.runs(),
                      root.plugin.cause().code() == bh::CauseCode::missing_provider,
                      !root.plugin.is_required(), SIZE_MAX - root.blocked.size());
  });
  return roots;
}

std::string blocked_names(const RootCause& root) {
  std::vector<std::string> names;
  for (const bh::PluginView plugin : root.blocked) {
    names.push_back(printable_line(plugin.id()));
  }
  return join_names(names);
}

std::string fix_for(const RootCause& root) {
  // A disabled plugin that blocks others has no cause, and so no fix of its own.
  return !root.plugin.cause() && root.plugin.state() == bh::PluginState::disabled
             ? "enable it, or disable what it blocks"
             : printable_line(root.plugin.cause().fix());
}

std::string more_causes(std::span<const RootCause> roots) {
  std::vector<std::string> names;
  for (const RootCause& root : roots) {
    names.push_back(printable_line(root.plugin.id()));
  }
  return fmt::format("{} more root cause{}: {}", roots.size(), roots.size() == 1 ? "" : "s",
                     join_names(names));
}

Concern concern_of(bh::ReportView report, bh::PluginView plugin) {
  const auto state = plugin.state();
  if (report.death() && report.death().plugin() == plugin.id()) {
    return Concern::blamed;
  }
  if (state == bh::PluginState::disabled) {
    return Concern::disabled;
  }
  if (plugin.cause()) {
    return Concern::has_cause;
  }
  if (state == bh::PluginState::starting || plugin.restarts() != 0 || plugin.fds().denied() != 0 ||
      plugin.fds().likely_raw() != 0 || plugin.last_crash() || fails_every_call(plugin)) {
    return Concern::strained;
  }
  return state == bh::PluginState::waiting ? Concern::waits : Concern::none;
}

std::string more_by_state(std::span<const bh::PluginView> plugins) {
  std::map<std::string, std::size_t> counts;
  for (const bh::PluginView plugin : plugins) {
    ++counts[printable_line(plugin.state_name())];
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

std::string blame_for(bh::DeathView death) {
  return death.plugin().empty() ? "the evidence points to no plugin"
                                : "the evidence points to " + printable_line(death.plugin());
}

std::string running_at_death(bh::DeathView death) {
  std::vector<std::string> parts;
  for (const bh::RunningCodeView each : death.running()) {
    parts.push_back(
        fmt::format("{} ({})", printable_line(each.plugin()), printable_line(each.place())));
  }
  return join_names(parts);
}

} // namespace bulkhead
