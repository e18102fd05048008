// `status` and `metrics`
#include <fmt/format.h>

#include <set>

#include "frame/output.hpp"
#include "frame/replaced.hpp"
#include "running_host.hpp"

namespace bulkhead::cli {
namespace {

constexpr std::size_t most_problems_shown = 10;

struct HostVerdict {
  std::string word; // ready, degraded, failed, starting, stopping, stuck, dead or not running
  std::string message;
  std::string fix{};
  bh::Value pid{};
  bh::Value plugin{}; // that a death or a stuck loop points to
  bh::Value problems = bh::list();
};

// A map with a `message` and a `fix`.
HostVerdict verdict_from(std::string word, bh::View problem, bh::View pid, bh::View plugin) {
  return {std::move(word), std::string(problem["message"].string()),
          std::string(problem["fix"].string()), pid, plugin};
}

bh::Value problems_in(bh::View report) {
  bh::Value problems = bh::list();
  const auto add = [&](bh::View id, bh::View cause) {
    if (!cause.is_null()) {
      problems.push(
          bh::map({{"plugin", id}, {"message", cause["message"]}, {"fix", cause["fix"]}}));
    }
  };
  add({}, report["cause"]);
  for (const bh::View warning : report["config_warnings"].items()) {
    add({}, warning);
  }
  std::set<std::string_view> roots;
  for (const bh::View plugin : report["plugins"].items()) {
    for (const bh::View root : plugin["root_causes"].items()) {
      roots.insert(root.string());
    }
  }
  const bh::Value disabled = bh::map({{"message", "it is disabled, and others need it"},
                                      {"fix", "enable it, or disable what it blocks"}});
  for (const bh::View plugin : report["plugins"].items()) {
    const bool blocks =
        plugin["state"].string() == "disabled" && roots.contains(plugin["id"].string());
    add(plugin["id"], blocks && plugin["cause"].is_null() ? bh::View(disabled) : plugin["cause"]);
  }
  return problems;
}

// The first line of the report's text, less its outcome.
std::string headline_of(bh::View report) {
  const std::string text = bh::Host::report_to_text(report);
  const std::string line = text.substr(0, text.find('\n'));
  const std::size_t colon = line.find(": ");
  return colon == std::string::npos ? line : line.substr(colon + 2);
}

HostVerdict verdict_of_running(bh::View report) {
  const bh::View pid = report["instance"]["pid"];
  for (const bh::View plugin : report["plugins"].items()) {
    if (plugin["cause"]["code"].string() == "loop_blocked") {
      return verdict_from("stuck", plugin["cause"], pid, plugin["id"]);
    }
  }
  const std::string_view phase = report["instance"]["phase"].string();
  std::string word(report["outcome"].string());
  if (word != "failed" && phase != "booted" && phase != "settled") {
    word = phase == "stopping" ? "stopping" : "starting";
  }
  return {
      .word = word, .message = headline_of(report), .pid = pid, .problems = problems_in(report)};
}

HostVerdict verdict_of_stored(bh::View report) {
  const bh::View instance = report["instance"];
  if (const bh::View death = report["death"]; !death.is_null()) {
    return verdict_from("dead", death, instance["pid"], death["plugin"]);
  }
  if (instance["running"].bool_or(false)) {
    HostVerdict verdict = verdict_of_running(report);
    verdict.message += " (by its stored report, since it has no control channel)";
    return verdict;
  }
  if (instance["phase"].string() != "stopped") {
    return {"dead", "the host ended without a shutdown", "see `bulkhead report`", instance["pid"]};
  }
  if (report["outcome"].string() == "failed") {
    return {.word = "failed",
            .message = headline_of(report),
            .pid = instance["pid"],
            .problems = problems_in(report)};
  }
  return {.word = "not running", .message = "the host was shut down", .pid = instance["pid"]};
}

bh::Result<bh::Value> stored_report_of(const std::string& home, std::uint32_t pid) {
  if (pid == 0) {
    return bh::Host::load_report(home);
  }
  const bh::Result<bh::Value> reports = bh::Host::load_all_reports(home);
  if (!reports) {
    return reports.error();
  }
  for (const bh::View report : reports->items()) {
    if (report["instance"]["pid"].integer_or(0) == pid) {
      return report;
    }
  }
  return bh::Error{BH_ERROR_NOT_FOUND, fmt::format("no host in {} was process {}", home, pid)};
}

HostVerdict find_verdict(const Arguments& arguments) {
  const bh::Result<bh::Value> live = ask_for_report(arguments);
  if (live) {
    const bh::View report = *live;
    return report["outcome"].string() == "stuck"
               ? verdict_from("stuck", report, report["pid"], report["plugin"])
               : verdict_of_running(report);
  }
  if (live.status() == BH_ERROR_TIMEOUT) {
    return {"stuck", live.error().reason, live.error().fix};
  }
  // The last two are of a host that ended while it was being asked.
  if (live.status() != BH_ERROR_NOT_FOUND && live.status() != BH_ERROR_UNAVAILABLE &&
      live.status() != BH_ERROR_STOPPED) {
    live.check();
  }
  const bh::Result<bh::Value> stored =
      stored_report_of(arguments.get("--home"), chosen_pid(arguments));
  if (stored.status() == BH_ERROR_NOT_FOUND) {
    return {"not running", stored.error().reason, stored.error().fix};
  }
  return verdict_of_stored(*stored);
}

std::string verdict_text(const HostVerdict& verdict) {
  const auto fix_line = [](std::string_view indent, std::string_view fix) {
    return fix.empty() ? "" : fmt::format("{}fix: {}\n", indent, printable_line(fix));
  };
  std::string text = printable_line(verdict.word + ": " + verdict.message);
  text += verdict.pid.is_null() ? "\n" : fmt::format(" (process {})\n", verdict.pid.integer_or(0));
  text += fix_line("  ", verdict.fix);
  const std::size_t shown = std::min(verdict.problems.size(), most_problems_shown);
  for (const bh::View problem : verdict.problems.items().first(shown)) {
    text += fmt::format("  {}: {}\n", printable_line(problem["plugin"].string_or("config")),
                        replaced(printable_lines(problem["message"].string()), "\n", "\n    | "));
    text += fix_line("    ", problem["fix"].string());
  }
  if (shown < verdict.problems.size()) {
    text += fmt::format("  ({} more are in `bulkhead report`)\n", verdict.problems.size() - shown);
  }
  return text;
}

int show_status(const Arguments& arguments) {
  const HostVerdict verdict = find_verdict(arguments);
  if (arguments.has("--json")) {
    print_json(bh::map({{"verdict", verdict.word},
                        {"message", verdict.message},
                        {"fix", verdict.fix},
                        {"pid", verdict.pid},
                        {"plugin", verdict.plugin},
                        {"problems", verdict.problems}}));
  } else {
    print(verdict_text(verdict));
  }
  if (verdict.word == "degraded") {
    return exit_degraded;
  }
  return verdict.word == "ready" ? exit_done : exit_failed;
}

// The part of the report that the metrics are made from.
bh::Value measurements_in(bh::View report) {
  const auto pick = [](bh::View from, std::initializer_list<std::string_view> keys) {
    bh::Value picked;
    for (const std::string_view key : keys) {
      picked.add(key, from[key]);
    }
    return picked;
  };
  bh::Value plugins = bh::list();
  for (const bh::View plugin : report["plugins"].items()) {
    plugins.push(pick(plugin, {"id", "state", "restarts", "fds", "usage"}));
  }
  bh::Value measurements = pick(
      report, {"outcome", "instance", "boot_ms", "descriptors", "latency_bounds_us", "host_usage"});
  measurements.add("plugins", std::move(plugins));
  return measurements;
}

int show_metrics(const Arguments& arguments) {
  const bh::Value report = *ask_for_report(arguments);
  require_turning_loop(report);
  if (arguments.has("--json")) {
    print_json(measurements_in(report));
  } else {
    print(bh::RunningHost::report_to_metrics(report));
  }
  return exit_done;
}

} // namespace

Commands status_commands() {
  return {{"status",
           "Give one verdict on the host in a home: exit 0 if ready, 3 if degraded, else 1",
           with_running_host(), show_status},
          {"metrics", "Print a running host's metrics in Prometheus's text format",
           with_running_host(), show_metrics}};
}

} // namespace bulkhead::cli
