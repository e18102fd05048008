// A report is a value, and so has at most 64 MiB. One that would have more is shortened.
#pragma once

#include "base/result.hpp"

namespace bulkhead {

// Each leaves out more and more until the report fits: large details, then all details and each
// method's usage, then the active plugins past the first 10,000, then the others too.
Value fit_as_value(Value report);
std::string fit_as_json(Value report);

} // namespace bulkhead
