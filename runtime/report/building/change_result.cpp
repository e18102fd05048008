#include "report/building/change_result.hpp"

#include <algorithm>
#include <set>

#include "report/building/report.hpp"
#include "text/words.hpp"

namespace bulkhead {
namespace {

// So that the result fits into a value.
constexpr std::size_t most_problems_of_a_reload = 100;

// A plugin's own words may have further lines.
std::string first_line_of(const std::string& text) {
  return text.substr(0, text.find('\n'));
}

// It neither runs, nor is on its way there for the first time.
bool is_not_running(const PluginNode& plugin) {
  return !plugin.off() && plugin.stage() != Stage::running &&
         (plugin.availability() >= Availability::overdue || plugin.explain().has_value());
}

Error describe_rollback(const ReportSources& sources, const Change& change,
                        const Change::Rollback& rollback) {
  const RuntimeStatus& status = sources.status;
  Error error = change.result.error();
  if (status.outcome == BH_OUTCOME_FAILED) {
    error.reason = "the host has stopped, since neither the new config nor the one before it "
                   "works: " +
                   rollback.reason;
    error.fix = "correct the config, and start the host again";
  } else {
    const auto is_still_down = [](const PluginNode* plugin) {
      return plugin->required && is_not_running(*plugin);
    };
    const std::vector<PluginNode*>& plugins = sources.supervisor.start_order();
    if (const auto down = std::ranges::find_if(plugins, is_still_down); down != plugins.end()) {
      append_to_first_line(error.reason,
                           "; even so, " + first_line_of(why_it_is_down(**down).reason));
    }
    error.fix = status.has_control ? "correct the config, and run `bulkhead ctl reload` again"
                                   : "correct the config, and reload again";
  }
  if (rollback.has_lost_grants) {
    error.fix += "; to change a plugin's grants, use an upgrade (`bulkhead ctl upgrade ID`, or the "
                 "host's `upgrade`), which brings the old ones back if it fails";
  }
  return error;
}

Error with_advice(const ReportSources& sources, const Change& change) {
  if (change.rollback) {
    return describe_rollback(sources, change, *change.rollback);
  }
  const RuntimeStatus& status = sources.status;
  Error error = change.result.error();
  if (status.phase >= BH_PHASE_STOPPING && error.status == BH_ERROR_FAILED) {
    append_to_first_line(error.reason, "; the host is stopping");
  }
  if (error.fix.empty() && error.status == BH_ERROR_FAILED) {
    error.fix = status.has_control ? "see `bulkhead status`" : "see the report";
  }
  return error;
}

// The stored outcome may be from just before the boot's end, when fewer things degrade it.
const char* outcome_after_reload(const ReportSources& sources) {
  if (sources.status.booted_ns == 0) {
    return "starting";
  }
  const bool is_ready =
      sources.status.outcome == BH_OUTCOME_READY &&
      (sources.supervisor.is_dry_run() || !sources.supervisor.any(Condition::not_up));
  return name_of(is_ready ? bh::HostOutcome::ready : bh::HostOutcome::degraded);
}

Value describe_reload(const ReportSources& sources, const Change& change) {
  const Log& log = sources.shared.log;
  std::set<std::string> down;
  Value problems = bh::list();
  for (const PluginNode* plugin : sources.supervisor.start_order()) {
    if (plugin->off() || !change.concerns(plugin->id())) {
      continue;
    }
    std::optional<Error> problem;
    if (const std::optional<Cause> cause = cause_with_fix(sources, *plugin)) {
      problem = cause->error;
    }
    if (is_not_running(*plugin)) {
      down.insert(plugin->id());
      problem = problem.value_or(Error{BH_ERROR_FAILED, why_it_is_down(*plugin).reason,
                                       "get what it needs to run, and it starts by itself"});
    }
    if (problem && problems.size() < most_problems_of_a_reload) {
      const Error shown = log.redact(*problem);
      problems.push(
          bh::map({{"plugin", plugin->id()}, {"message", shown.reason}, {"fix", shown.fix}}));
    }
  }
  return bh::map(
      {{"message", log.redact("the config was reloaded: " + change.config_changes.text(down))},
       {"outcome", outcome_after_reload(sources)},
       {"problems", std::move(problems)}});
}

} // namespace

Result<Value> describe_change(const ReportSources& sources, const Change& change) {
  const Log& log = sources.shared.log;
  if (!change.result) {
    return log.redact(with_advice(sources, change));
  }
  if (change.kind == ChangeKind::reload) {
    return describe_reload(sources, change);
  }
  const auto& [id, state, cause, version] = change.subject;
  std::optional<Cause> shown = cause;
  if (shown && shown->code == CauseCode::reduced_function) {
    shown->error = log.redact(shown->error, id);
  }
  return bh::map({{"id", id},
                  {"state", name_of(state)},
                  {"cause", shown ? describe_cause(log, *shown) : Value()},
                  {"version", version.empty() ? Value() : Value(version)}});
}

} // namespace bulkhead
