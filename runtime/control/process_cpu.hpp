// The CPU time of helpers as the system has it now. The report's own figure comes with heartbeats,
// which is too seldom for `top`, and not at all from a helper whose loop is busy.
#pragma once

#include "supervisor/supervisor.hpp"

namespace bulkhead::control {

// A map from the id of each helper process to its CPU time in milliseconds, with that of its
// program.
Value measure_process_cpu(const Supervisor& supervisor);

} // namespace bulkhead::control
