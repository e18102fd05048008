// The words that a report uses for outcomes, phases, states and causes, as enums. The runtime
// writes its reports with these, so each list stands once. docs/reference/report.md has their
// meanings.
#ifndef BULKHEAD_CPP_REPORT_NAMES_HPP
#define BULKHEAD_CPP_REPORT_NAMES_HPP

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace bh {

// `all` has the names of an enum, in the order of its values.
template <class Enum> struct Names;

// With the values of bh_outcome.
enum class HostOutcome : std::uint8_t { ready, degraded, failed };
template <> struct Names<HostOutcome> {
  static constexpr std::array all{"ready", "degraded", "failed"};
};
static_assert(Names<HostOutcome>::all.size() == static_cast<std::size_t>(HostOutcome::failed) + 1);

// With the values of bh_phase.
enum class HostPhase : std::uint8_t { created, booting, booted, settled, stopping, stopped };
template <> struct Names<HostPhase> {
  static constexpr std::array all{"created", "booting", "booted", "settled", "stopping", "stopped"};
};
static_assert(Names<HostPhase>::all.size() == static_cast<std::size_t>(HostPhase::stopped) + 1);

// A plugin's `state`.
enum class PluginState : std::uint8_t {
  starting,
  active,
  degraded,
  waiting,
  failed,
  disabled,
  stopped,
  idle
};
template <> struct Names<PluginState> {
  static constexpr std::array all{"starting", "active",   "degraded", "waiting",
                                  "failed",   "disabled", "stopped",  "idle"};
};
static_assert(Names<PluginState>::all.size() == static_cast<std::size_t>(PluginState::idle) + 1);

// The step in which something went wrong.
enum class CausePhase : std::uint8_t { config, load, plan, create, start, run, stop };
template <> struct Names<CausePhase> {
  static constexpr std::array all{"config", "load", "plan", "create", "start", "run", "stop"};
};
static_assert(Names<CausePhase>::all.size() == static_cast<std::size_t>(CausePhase::stop) + 1);

// Why a plugin does not run as it should.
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
  kept_code,
  limit_exceeded,
  abandoned_job,
  call_timeout
};
template <> struct Names<CauseCode> {
  static constexpr std::array all{"config_invalid",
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
                                  "crash_loop",
                                  "kept_code",
                                  "limit_exceeded",
                                  "abandoned_job",
                                  "call_timeout"};
};
static_assert(Names<CauseCode>::all.size() ==
              static_cast<std::size_t>(CauseCode::call_timeout) + 1);

template <class Enum, class = decltype(Names<Enum>::all)>
constexpr const char* name_of(Enum value) {
  return Names<Enum>::all.at(static_cast<std::size_t>(value));
}

// Nothing for a name that these headers do not know, such as one from a later release.
template <class Enum> constexpr std::optional<Enum> from_name(std::string_view name) {
  for (std::size_t index = 0; index < Names<Enum>::all.size(); ++index) {
    if (name == Names<Enum>::all[index]) {
      return static_cast<Enum>(index);
    }
  }
  return std::nullopt;
}

} // namespace bh

#endif
