// The CPU time of helpers as the system has it now. The report's own figure comes with heartbeats,
// which is too seldom for `top`, and not at all from a helper whose loop is busy.
#pragma once

#include "base/result.hpp"

namespace bulkhead::control {

// A map from the id of each helper process in `report` to its CPU time in milliseconds.
Value measure_process_cpu(View report);

} // namespace bulkhead::control
