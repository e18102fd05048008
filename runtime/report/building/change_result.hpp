// The result of a change, as change.h and the control channel give it.
#pragma once

#include "report/building/sources.hpp"

namespace bulkhead {

// Neither the value nor the error has a known secret.
Result<Value> describe_change(const ReportSources& sources, const Change& change);

} // namespace bulkhead
