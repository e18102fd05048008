// The supervisor's policy, as pure functions: what follows from a plugin's stage, from what the
// host wants of it, and from its direct neighbours in the graph.
#pragma once

#include <bitset>

#include "supervisor/life/life.hpp"

namespace bulkhead {

// What the host wants of a plugin.
enum class Wish : std::uint8_t { run, restart, off };

// What those who need a plugin can expect of it. The worse has the higher number.
enum class Availability : std::uint8_t { up, pending, absent };

// The report's `state`.
enum class ReportedState : std::uint8_t {
  starting,
  active,
  degraded,
  waiting,
  failed,
  disabled,
  stopped,
  idle
};

const char* name_of(ReportedState state);

// Whether the plan has set aside the descriptors that an isolated plugin's helper takes.
enum class HelperGrant : std::uint8_t { not_needed, undecided, granted, denied };

// Why its dependents may go on although it does not serve, while their calls wait.
enum class Hold : std::uint8_t {
  none,
  restart, // it has `hold_calls`
  demand,  // it starts for its first call, or moves to a helper
  upgrade
};

// All that the rules look at.
struct Situation {
  Stage stage = Stage::unloaded;
  Wish wish = Wish::run;
  Availability needs = Availability::up; // the worst among those that are not optional
  bool optional_need_pending = false;
  bool has_manifest = false;
  bool has_plan_error = false;
  HelperGrant helper = HelperGrant::not_needed;
  bool has_live_dependents = false; // in a shutdown, the optional ones count too
  bool may_start = true;            // the plan is current, and this is no dry run
  bool shutting_down = false;
  bool reports_degraded = false;
  bool reports_loading = false;

  Hold hold = Hold::none;      // only for one that was `up` until now
  bool takes_no_calls = false; // its upgrade waits for the calls under way, or for its state
  bool upgrade_under_way = false;
  bool awaits_demand = false;    // it starts on demand, and nobody has called it yet
  bool is_planned = true;        // a plan has taken its manifest into account
  bool reads_manifest = false;   // its helper is there for nothing else
  bool may_read_manifest = true; // few enough others are doing so
};

// The supervisor keeps the number of plugins of which each of these is true.
enum class Condition : std::uint8_t {
  live,      // as `is_live`
  busy,      // it is on its way from one stage to another
  unknown,   // its manifest is not known yet, and is on its way
  unsettled, // it runs, and still loads its data
  degrading, // it makes the outcome `degraded`, also during the boot
  reading,   // it has a helper, only to learn its manifest
  not_up,    // it makes the outcome `degraded` once the boot is over
};
inline constexpr std::size_t condition_count = static_cast<std::size_t>(Condition::not_up) + 1;

struct Assessment {
  Availability availability = Availability::pending;
  ReportedState state = ReportedState::starting;
  std::bitset<condition_count> conditions{};
  bool holds_calls = false;

  bool operator==(const Assessment&) const = default;

  [[nodiscard]] bool has(Condition condition) const {
    return conditions[static_cast<std::size_t>(condition)];
  }
};

// Whether it should be running, leaving aside its neighbours.
bool should_run(const Situation& situation);

Assessment assess(const Situation& situation);

// The order that is due, if any: `load`, `start` or `stop`.
std::optional<Trigger> next_order(const Situation& situation);

} // namespace bulkhead
