// Explains why a host has died, from its flight record and its last report. It blames a plugin only
// if the fault or the watchdog points there: that a plugin's code was running is no proof.
#pragma once

#include <bulkhead/cpp/report_view.hpp>

#include "base/result.hpp"
#include "flight/record.hpp"

namespace bulkhead {

// Null if the file is missing, or is no flight record that this release can read.
std::unique_ptr<FlightRecord> read_flight_record(const std::string& path);

// The report's entry of the plugin that had blocked the loop when the host was ended from outside,
// or gave up its stop. False for any other death.
bh::PluginView plugin_that_blocked(const FlightRecord* record, bh::ReportView report);

// The report's `death`. `record` may be null.
Value explain_death(const FlightRecord* record, bh::ReportView report);

// What stands in for the report of a host that died before it had stored one.
Value report_from_record_alone(const FlightRecord& record);

} // namespace bulkhead
