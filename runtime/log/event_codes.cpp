#include "log/event_codes.hpp"

#include <algorithm>
#include <array>

namespace bulkhead {
namespace {

constexpr std::array host_event_codes{
    "control_unavailable",  "files_skipped",       "folder_missing",    "kept_code_used",
    "layer_missing",        "library_overwritten", "lifeboat_fallback", "lock_recovered",
    "loop_blocked",         "loop_saturated",      "move_failed",       "moved_to_helper",
    "operator_request",     "plugin_failed",       "plugin_restarting", "quarantined",
    "reload_refused",       "reload_rolled_back",  "reloaded",          "report_not_stored",
    "sandbox_denied",       "upgrade_failed",      "upgraded",          "instance_failed",
    "instances_not_forked", "key_in_config"};

constexpr std::array helper_event_codes{
    "address_not_served", "raw_descriptors", "sandbox_partial", "sandbox_path_missing",
    "stop_failed",        "stop_timeout",    "stuck",           "unflagged_descriptors"};

} // namespace

bool is_host_event(std::string_view code) {
  return std::ranges::count(host_event_codes, code) != 0;
}

bool is_runtime_event(std::string_view code) {
  return is_host_event(code) || std::ranges::count(helper_event_codes, code) != 0;
}

} // namespace bulkhead
