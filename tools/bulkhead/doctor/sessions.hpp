// What `doctor` checks of the session cache: which records do not load and why, orphans, and a
// single file that has changed since it was unpacked.
#pragma once

#include "findings.hpp"

namespace bulkhead::cli {

// The entry of `plugins` with which the doctor's host reads the records, and changes nothing.
bh::Value sessions_reader(const bh::Host& host);

// `plugin` is that reader's entry in `report`.
void check_sessions(bh::ReportView report, bh::PluginView plugin, Findings& findings);

} // namespace bulkhead::cli
