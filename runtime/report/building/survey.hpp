// Counts the process's open descriptors by kind and by plugin.
#pragma once

#include "report/building/sources.hpp"

namespace bulkhead {

// `survey` of ext/quota.h.
Result<void> begin_survey(Compartment& owner, const ReportSources& sources, bh_value_fn done,
                          void* user, bh_handle* operation);

} // namespace bulkhead
