// The key `sandbox` of a plugin in the report.
#pragma once

#include "supervisor/life/plugin.hpp"

namespace bulkhead {

// Null if it has none.
Value describe_sandbox(const Plugin& plugin);

} // namespace bulkhead
