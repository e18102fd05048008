// Data goes to stdout. All else goes to stderr.
#pragma once

#include <bulkhead/bulkhead.hpp>

#include "daemon_log.hpp"
#include "text/printable.hpp"

namespace bulkhead::cli {

// Each throws if stdout does not take it.
void print(std::string_view text);
void print_json(bh::View value); // with escapes for bytes that are not text

// For the JSON of a call's arguments.
bh::Exception unreadable_arguments(const bh::Error& cause);

void print_report(bh::View report, bool json);

void print_error(const bh::Error& error);

// From now on errors and logs go to a DaemonLog. Call it before there is a second thread.
void begin_daemon_log(LogFormat format);

// Call it before the process ends. It returns within a second.
void flush_log();

// For the commands that run a plugin's code in this process.
void fail_if_a_plugin_exits();

// Options for a runtime that logs to stderr. BULKHEAD_LOG overrides the level.
bh::HostOptions host_options(std::string home, std::uint32_t flags = BH_HOST_NO_STORED_REPORT,
                             bh_log_level level = BH_LOG_WARNING);

} // namespace bulkhead::cli
