// A report for a person or for Prometheus. Each takes any value, since a stored report may be of
// another release, or edited.
#pragma once

#include <string>

#include "base/result.hpp"

namespace bulkhead {

std::string report_text(View stored);
std::string report_html(View stored);

// In Prometheus's text format, version 0.0.4. docs/bundled/metrics.md lists the metrics. Those of a
// part that the report lacks are left out.
std::string metrics_text(View stored);

} // namespace bulkhead
