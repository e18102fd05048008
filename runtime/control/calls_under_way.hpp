// The reply to the request `calls`. It is made from the callers' operations when someone asks, so a
// call pays nothing for it.
#pragma once

#include "report/building/sources.hpp"

namespace bulkhead::control {

// The oldest `calls`, and how many more are `left_out`. With an `id`, only those that this plugin
// makes or serves.
Value list_calls_under_way(const ReportSources& sources, std::string_view id);

} // namespace bulkhead::control
