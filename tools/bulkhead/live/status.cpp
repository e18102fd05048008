// `status` and `metrics`
#include <bulkhead/cpp/report_view.hpp>
#include <fmt/format.h>

#include <set>

#include "frame/output.hpp"
#include "notes.hpp"
#include "problems.hpp"
#include "running_host.hpp"
#include "text/headline.hpp"

namespace bulkhead::cli {
namespace {

struct HostVerdict {
  std::string word; // ready, degraded, failed, starting, stopping, stuck, dead or not running
  std::string message;
  std::string fix{};
  bh::Value pid{};
  bh::Value plugin{}; // that a death or a stuck loop points to
  bh::Value problems = bh::list();
  bh::Value notes = bh::list();
};

bh::Value text_or_null(std::string_view text) {
  return text.empty() ? bh::Value() : bh::Value(text);
}

HostVerdict verdict_from(std::string word, std::string_view message, std::string_view fix,
                         std::int64_t pid, std::string_view plugin) {
  return {std::move(word), std::string(message), std::string(fix), pid, text_or_null(plugin)};
}

// What the message of its cause does not say.
std::string outlook_of(bh::PluginView plugin) {
  const bool is_retried =
      plugin.state() == bh::PluginState::starting || plugin.state() == bh::PluginState::waiting;
  if (plugin.cause().code() == bh::CauseCode::crash_loop) {
    return is_retried ? "in a crash loop, and still being retried: " : "in a crash loop: ";
  }
  return is_retried ? "still being retried: " : "";
}

bh::Value problems_in(bh::ReportView report) {
  bh::Value problems = bh::list();
  const auto add = [&](std::string_view id, std::string_view message, std::string_view fix) {
    problems.push(bh::map({{"plugin", text_or_null(id)}, {"message", message}, {"fix", fix}}));
  };
  if (const bh::CauseView refusal = report.cause()) {
    add({}, refusal.message(), refusal.fix());
  }
  for (const bh::CauseView warning : report.config_warnings()) {
    add({}, warning.message(), warning.fix());
  }
  std::set<std::string_view> roots;
  for (const bh::PluginView plugin : report.plugins()) {
    for (const std::string_view root : plugin.root_causes()) {
      roots.insert(root);
    }
  }
  for (const bh::PluginView plugin : report.plugins()) {
    if (const bh::CauseView cause = plugin.cause()) {
      add(plugin.id(), outlook_of(plugin) + std::string(cause.message()), cause.fix());
    } else if (plugin.state() == bh::PluginState::disabled && roots.contains(plugin.id())) {
      add(plugin.id(), "it is disabled, and others need it",
          "enable it, or disable what it blocks");
    }
  }
  return problems;
}

HostVerdict verdict_with_problems(std::string_view word, bh::ReportView report) {
  return {.word = std::string(word),
          .message = summary_shown(report),
          .pid = report.instance().pid(),
          .problems = problems_in(report),
          .notes = report.instance().is_running() ? notes_in(report) : bh::list()};
}

HostVerdict verdict_of_running(bh::ReportView report) {
  for (const bh::PluginView plugin : report.plugins()) {
    if (const bh::CauseView cause = plugin.cause(); cause.code() == bh::CauseCode::loop_blocked) {
      return verdict_from("stuck", cause.message(), cause.fix(), report.instance().pid(),
                          plugin.id());
    }
  }
  const auto phase = report.instance().phase();
  if (report.outcome() == bh::HostOutcome::failed || phase == bh::HostPhase::booted ||
      phase == bh::HostPhase::settled) {
    return verdict_with_problems(report.outcome_name(), report);
  }
  return verdict_with_problems(phase == bh::HostPhase::stopping ? "stopping" : "starting", report);
}

HostVerdict verdict_of_stored(bh::ReportView report) {
  const bh::InstanceView instance = report.instance();
  if (const bh::DeathView death = report.death()) {
    return verdict_from("dead", death.message(), death.fix(), instance.pid(), death.plugin());
  }
  if (instance.is_running()) {
    HostVerdict verdict = verdict_of_running(report);
    verdict.message += " (by its stored report, since it has no control channel)";
    return verdict;
  }
  if (instance.phase() != bh::HostPhase::stopped) {
    return {"dead", "the host ended without a shutdown", "see `bulkhead report`", instance.pid()};
  }
  if (report.outcome() == bh::HostOutcome::failed) {
    return verdict_with_problems(report.outcome_name(), report);
  }
  return {.word = "not running", .message = "the host was shut down", .pid = instance.pid()};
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
    if (bh::ReportView(report).instance().pid() == pid) {
      return report;
    }
  }
  return bh::Error{BH_ERROR_NOT_FOUND, fmt::format("no host in {} was process {}", home, pid)};
}

HostVerdict find_verdict(const Arguments& arguments) {
  const bh::Result<bh::Value> live = ask_for_report(arguments);
  if (live) {
    const std::optional<StuckLoop> stuck = stuck_loop_in(*live);
    return stuck ? verdict_from("stuck", stuck->message, stuck->fix, stuck->pid, stuck->plugin)
                 : verdict_of_running(bh::ReportView(*live));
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
  return verdict_of_stored(bh::ReportView(*stored));
}

std::string verdict_text(const HostVerdict& verdict) {
  std::string text = printable_line(verdict.word + ": " + verdict.message);
  text += verdict.pid.is_null() ? "\n" : fmt::format(" (process {})\n", verdict.pid.integer_or(0));
  return text + fix_line("  ", verdict.fix) + problems_text(verdict.problems) +
         notes_text(verdict.notes);
}

int show_status(const Arguments& arguments) {
  const HostVerdict verdict = find_verdict(arguments);
  if (arguments.has("--json")) {
    print_json(bh::map({{"verdict", verdict.word},
                        {"message", verdict.message},
                        {"fix", verdict.fix},
                        {"pid", verdict.pid},
                        {"plugin", verdict.plugin},
                        {"problems", verdict.problems},
                        {"notes", verdict.notes}}));
  } else {
    print(verdict_text(verdict));
  }
  const auto outcome = bh::from_name<bh::HostOutcome>(verdict.word);
  if (outcome == bh::HostOutcome::degraded) {
    return exit_degraded;
  }
  return outcome == bh::HostOutcome::ready ? exit_done : exit_failed;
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
    plugins.push(pick(plugin, {"id", "state", "restarts", "fds", "usage", "pool"}));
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
