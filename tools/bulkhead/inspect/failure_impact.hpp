// What the failure of each plugin of a plan would take down with it.
#pragma once

#include <bulkhead/bulkhead.hpp>
#include <bulkhead/cpp/report_view.hpp>

namespace bulkhead::cli {

// A list, the gravest first, of {plugin, required, count, takes_down} for each plugin that would
// start. The count stops at 1,000, and `takes_down` has the nearest 100.
bh::Value failure_impact(bh::ReportView report);

std::string failure_impact_text(bh::View impact);

} // namespace bulkhead::cli
