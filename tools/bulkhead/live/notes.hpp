// What `status` says of plugins that run, but have something to know about: a pool, a crash that is
// over, or calls that all fail. No note changes the verdict.
#pragma once

#include <bulkhead/cpp/report_view.hpp>

#include <string>

namespace bulkhead::cli {

// Each {plugin, message}.
bh::Value notes_in(bh::ReportView report);

// A line for each of the first few.
std::string notes_text(bh::View notes);

} // namespace bulkhead::cli
