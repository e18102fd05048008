// The supervisor's policy, as pure functions: what follows from a plugin's stage, from what the
// host wants of it, and from its direct neighbours in the graph.
#pragma once

#include <bulkhead/cpp/report_names.hpp>

#include <bitset>

#include "supervisor/life/life.hpp"

namespace bulkhead {

// What the host wants of a plugin.
enum class Wish : std::uint8_t { run, restart, off };

// What those who need a plugin can expect of it. The worse has the higher number.
enum class Availability : std::uint8_t {
  up,
  pending,
  overdue, // it may yet come, but nobody who has a choice waits for it
  absent
};

// How far a plugin has come, for a change that waits for it. All but the first end that wait.
enum class Progress : std::uint8_t { under_way, up, off, down };

// How its attempts have gone since it was last up.
enum class Setback : std::uint8_t {
  none,
  retrying, // one has failed, and its `restart` policy allows another
  overdue   // that has gone on for its `start_timeout`
};

// The report's `state`.
using ReportedState = bh::PluginState;

// Whether the plan has set aside the descriptors that an isolated plugin's helper takes.
enum class HelperGrant : std::uint8_t { not_needed, undecided, granted, denied };

// Why its dependents may go on although it does not serve, while their calls wait.
enum class Hold : std::uint8_t {
  none,
  restart,    // it has `hold_calls`
  demand,     // it starts for its first call
  replacement // it is upgraded, or moves to a helper
};

// All that the rules look at.
struct Situation {
  Stage stage = Stage::unloaded;
  Wish wish = Wish::run;
  Setback setback = Setback::none;

  // From its neighbours.
  Availability needs = Availability::up; // the worst among those that are not optional
  bool optional_need_pending = false;
  bool has_live_dependents = false; // in a shutdown, the optional ones count too

  // From the plan.
  bool has_manifest = false;
  bool is_planned = true; // a plan has taken its manifest into account
  bool has_plan_error = false;
  HelperGrant helper = HelperGrant::not_needed;

  // From the supervisor.
  bool may_start = true; // the plan is current
  bool is_dry_run = false;
  bool shutting_down = false;

  // From the plugin.
  bool reports_degraded = false;
  bool reports_loading = false;

  // For its callers.
  Hold hold = Hold::none;      // only for one that was `up` until now
  bool takes_no_calls = false; // its replacement waits for the calls under way, or for its state
  bool awaits_demand = false;  // it starts on demand, and nobody has called it yet
  bool needs_only_manifest = false; // and so is not loaded
  bool lacks_description = false;   // it awaits demand, and is a program that has never run
  bool is_going_idle = false;       // it stops since it is unused
};

// The supervisor keeps the number of plugins of which each of these is true.
enum class Condition : std::uint8_t {
  live,      // as `is_live`
  busy,      // it is on its way from one stage to another
  unknown,   // the first attempt to learn its manifest is under way
  unsettled, // it runs, and still loads its data
  degrading, // it makes the outcome `degraded`, also during the boot
  not_up,    // it makes the outcome `degraded` once the boot is over
};
inline constexpr std::size_t condition_count = static_cast<std::size_t>(Condition::not_up) + 1;

struct Assessment {
  Availability availability = Availability::pending;
  ReportedState state = ReportedState::starting;
  std::bitset<condition_count> conditions{};
  Progress progress = Progress::under_way;
  bool holds_calls = false;

  bool operator==(const Assessment&) const = default;

  [[nodiscard]] bool has(Condition condition) const {
    return conditions[static_cast<std::size_t>(condition)];
  }
};

// Whether it should be running, leaving aside its neighbours.
bool should_run(const Situation& situation);

// Whether ManifestSource is to be asked for its manifest, in place of a load.
bool wants_manifest(const Situation& situation);

Assessment assess(const Situation& situation);

// The order that is due, if any: `load`, `start` or `stop`.
std::optional<Trigger> next_order(const Situation& situation);

} // namespace bulkhead
