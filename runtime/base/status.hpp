#pragma once

#include <bulkhead/status.h>

#include <array>

namespace bulkhead {

inline const char* status_name(bh_status status) {
  static constexpr std::array names{
      "ok",      "failed",      "argument",    "stale",       "wrong_thread", "state",
      "stopped", "cancelled",   "timeout",     "overflow",    "too_large",    "memory",
      "quota",   "descriptors", "unavailable", "unsupported", "not_found",    "exists",
      "denied",  "busy",        "conflict",    "corrupt",     "no_space",     "io",
      "config",  "exception",   "crashed",     "hung"};
  static_assert(names.size() == BH_ERROR_HUNG + 1);
  return names[status >= 0 && status < static_cast<bh_status>(names.size()) ? status
                                                                            : BH_ERROR_FAILED];
}

} // namespace bulkhead
