// The first line of a report's text, in parts. The renderers and the command both show it, and it
// needs nothing but the report. No result has a control character.
#pragma once

#include <bulkhead/cpp/report_view.hpp>

#include <string>

namespace bulkhead {

// "failed" for a host that has died, whatever it stored last.
std::string outcome_shown(bh::ReportView report);

// Such as "9 of 12 plugins active in 14 ms".
std::string summary_shown(bh::ReportView report);

// The outcome, a colon, and the summary.
std::string headline(bh::ReportView report);

std::string milliseconds_shown(double time_ms);

} // namespace bulkhead
