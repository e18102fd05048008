// The report, as docs/reference/report.md describes it.
#pragma once

#include "report/building/sources.hpp"

namespace bulkhead {

Value build_report(const ReportSources& sources);

// The report's `events`.
Value build_events(const ReportSources& sources);

// A plugin's `cause`. Every failure has a way out, even if the plugin named none.
std::optional<Cause> cause_with_fix(const ReportSources& sources, const PluginNode& plugin);

// [any thread]
Value describe_cause(const Log& log, const Cause& cause);
Value describe_event(const ReportSources& sources, const Journal::Event& event);

} // namespace bulkhead
