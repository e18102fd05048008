// A report in Prometheus's text format, version 0.0.4. docs/bundled/metrics.md lists the metrics.
#pragma once

#include <string>

#include "base/result.hpp"

namespace bulkhead {

// It takes any value, since a stored report may have been edited. What is absent is left out.
std::string metrics_text(View report);

} // namespace bulkhead
