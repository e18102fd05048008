// Why a plugin does not run as it should. docs/reference/report.md explains each code.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "base/result.hpp"

namespace bulkhead {

enum class CauseCode : std::uint8_t {
  config_invalid,
  load_failed,
  missing_provider,
  version_mismatch,
  duplicate_provider,
  dependency_cycle,
  reserve_unavailable,
  safe_mode,
  create_failed,
  start_failed,
  start_timeout,
  gave_up,
  reduced_function,
  loop_blocked,
  stuck,
  crashed_last_boot,
  helper_failed,
  sandbox_failed,
  crashed,
  exited,
  heartbeat_missed,
  bad_message,
  crash_loop,
};

inline constexpr std::array cause_code_names{"config_invalid",
                                             "load_failed",
                                             "missing_provider",
                                             "version_mismatch",
                                             "duplicate_provider",
                                             "dependency_cycle",
                                             "reserve_unavailable",
                                             "safe_mode",
                                             "create_failed",
                                             "start_failed",
                                             "start_timeout",
                                             "gave_up",
                                             "reduced_function",
                                             "loop_blocked",
                                             "stuck",
                                             "crashed_last_boot",
                                             "helper_failed",
                                             "sandbox_failed",
                                             "crashed",
                                             "exited",
                                             "heartbeat_missed",
                                             "bad_message",
"crash_loop"};
static_assert(cause_code_names.size() == static_cast<std::size_t>(CauseCode::crash_loop) + 1);

enum class CausePhase : std::uint8_t { config, load, plan, create, start, run, stop };

inline constexpr std::array cause_phase_names{"config", "load", "plan", "create",
                                              "start",  "run",  "stop"};

inline const char* name_of(CauseCode code) {
  return cause_code_names.at(static_cast<std::size_t>(code));
}

inline const char* name_of(CausePhase phase) {
  return cause_phase_names.at(static_cast<std::size_t>(phase));
}

struct Cause {
  CauseCode code;
  CausePhase phase;
  Error error;
  std::vector<std::string> backtrace{}; // of a helper that crashed
};

} // namespace bulkhead
