#include "report/building/change_result.hpp"

#include "report/building/report.hpp"

namespace bulkhead {
namespace {

Error with_advice(const RuntimeStatus& status, const Change& change) {
  Error error = change.result.error();
  const bool has_stopped = status.phase >= BH_PHASE_STOPPING && error.status == BH_ERROR_FAILED;
  if (change.has_fallen_back && has_stopped) {
    error.fix = "the host has stopped, since a required plugin could not run then either; correct "
                "the config, and start the host again";
  } else if (change.has_fallen_back && status.has_control) {
    error.fix = "correct the config, and run `bulkhead ctl reload` again";
  } else if (has_stopped) {
    error.reason += "; the host is stopping";
  }
  if (error.fix.empty() && error.status == BH_ERROR_FAILED) {
    error.fix = status.has_control ? "see `bulkhead status`" : "see the report";
  }
  return error;
}

} // namespace

Result<Value> describe_change(const ReportSources& sources, const Change& change) {
  const Log& log = sources.shared.log;
  if (!change.result) {
    return log.redact(with_advice(sources.status, change));
  }
  if (change.kind == ChangeKind::reload) {
    return bh::map({{"message", log.redact(change.summary)},
                    {"outcome", name_of(sources.status.outcome == BH_OUTCOME_READY
                                            ? bh::HostOutcome::ready
                                            : bh::HostOutcome::degraded)}});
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
