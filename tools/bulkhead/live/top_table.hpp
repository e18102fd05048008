// The table of `top`: what each plugin has done, and how fast it went since the report before.
#pragma once

#include <bulkhead/cpp/report_view.hpp>

namespace bulkhead::cli {

// One map for each plugin: those that are not well first, and then the busiest. `earlier` is of
// `elapsed_ms` before, or empty.
bh::Value top_rows(bh::ReportView report, bh::ReportView earlier, double elapsed_ms);

// With a heading, in at most `most_lines` lines, of which there must be three or more.
std::string top_table(bh::View rows, std::size_t most_lines);

} // namespace bulkhead::cli
