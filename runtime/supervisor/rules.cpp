#include "supervisor/rules.hpp"

#include <array>

namespace bulkhead {
namespace {

// It runs, and has no reason to stop.
bool stays_running(const Situation& now) {
  return now.stage == Stage::running && should_run(now) && now.needs == Availability::up;
}

// It starts on demand, and nothing but a call is missing for that.
bool can_be_demanded(const Situation& now) {
  return now.awaits_demand && now.has_manifest && !now.lacks_description && now.is_planned &&
         should_run(now) && now.needs == Availability::up;
}

Availability availability_in(const Situation& now) {
  if (now.wish == Wish::off || is_stuck(now.stage)) {
    return Availability::absent;
  }
  // Whatever is wrong with a new build, the old one comes back.
  if (now.hold == Hold::replacement && !now.shutting_down) {
    return Availability::up;
  }
  const bool broken = has_failed_for_good(now.stage) || now.has_plan_error;
  if ((broken && now.wish != Wish::restart) || now.needs == Availability::absent) {
    return Availability::absent;
  }
  const bool holds = now.hold != Hold::none && !now.shutting_down;
  if (stays_running(now) || can_be_demanded(now) || holds) {
    return Availability::up;
  }
  return now.setback == Setback::overdue || now.needs == Availability::overdue
             ? Availability::overdue
             : Availability::pending;
}

// It does nothing until its neighbours, the plan or the host do something.
bool is_waiting(const Situation& now) {
  return (is_unloaded(now.stage) || now.stage == Stage::loaded ||
          now.stage == Stage::backing_off) &&
         !next_order(now) && !wants_manifest(now);
}

Progress progress_in(const Situation& now, Availability availability, ReportedState state) {
  if (is_stuck(now.stage)) {
    return Progress::down;
  }
  if (now.wish != Wish::run) {
    return now.wish == Wish::off && is_unloaded(now.stage) ? Progress::off : Progress::under_way;
  }
  if (state == ReportedState::idle || (availability == Availability::up && stays_running(now))) {
    return Progress::up;
  }
  const bool cannot_start =
      now.stage == Stage::failed || now.has_plan_error || now.needs >= Availability::overdue;
  if (now.setback == Setback::overdue || (cannot_start && is_waiting(now))) {
    return Progress::down;
  }
  return now.is_dry_run && now.is_planned && now.has_manifest && is_waiting(now)
             ? Progress::up
             : Progress::under_way;
}

ReportedState state_in(const Situation& now, Availability availability) {
  if (now.stage == Stage::running) {
    return now.reports_degraded ? ReportedState::degraded : ReportedState::active;
  }
  if (now.is_going_idle && availability == Availability::up) {
    return ReportedState::active;
  }
  if (now.wish == Wish::off && !is_stuck(now.stage)) {
    return ReportedState::disabled;
  }
  if (has_failed_for_good(now.stage) || now.has_plan_error) {
    return ReportedState::failed;
  }
  if (now.shutting_down) {
    return availability == Availability::absent ? ReportedState::waiting : ReportedState::stopped;
  }
  if (can_be_demanded(now) && availability == Availability::up) {
    return ReportedState::idle;
  }
  const bool waits = now.needs != Availability::up || now.optional_need_pending;
  return waits ? ReportedState::waiting : ReportedState::starting;
}

std::optional<Trigger> order_if(bool due, Trigger order) {
  return due ? std::optional(order) : std::nullopt;
}

} // namespace

bool should_run(const Situation& situation) {
  return !situation.shutting_down && situation.wish == Wish::run &&
         !has_failed_for_good(situation.stage) && !attempt_has_failed(situation.stage) &&
         situation.helper != HelperGrant::denied;
}

bool wants_manifest(const Situation& situation) {
  const bool can_run =
      situation.is_planned && !situation.has_plan_error && situation.needs == Availability::up;
  return ((situation.needs_only_manifest && !situation.has_manifest) ||
          (situation.lacks_description && can_run)) &&
         situation.stage == Stage::unloaded && should_run(situation);
}

Assessment assess(const Situation& situation) {
  const Stage stage = situation.stage;
  const Availability availability = availability_in(situation);
  const bool available = availability == Availability::up;
  const bool up = available && stays_running(situation);
  const bool on = situation.wish != Wish::off;
  Assessment result{availability, state_in(situation, availability)};
  const auto set = [&](Condition condition, bool holds) {
    result.conditions[static_cast<std::size_t>(condition)] = holds;
  };
  set(Condition::live, is_live(stage));
  set(Condition::busy, !is_unloaded(stage) && stage != Stage::loaded && !up && !is_stuck(stage));
  set(Condition::unknown,
      !situation.has_manifest && situation.setback == Setback::none &&
          (stage == Stage::loading || (stage == Stage::unloaded && should_run(situation))));
  set(Condition::unsettled, up && situation.reports_loading);
  set(Condition::degrading,
      on && (availability >= Availability::overdue || situation.reports_degraded));
  set(Condition::not_up,
      on && !up && result.state != ReportedState::idle &&
          (!available || situation.hold == Hold::restart || situation.setback != Setback::none));
  result.progress = progress_in(situation, availability, result.state);
  result.holds_calls = available && (!up || situation.takes_no_calls);
  return result;
}

std::optional<Trigger> next_order(const Situation& situation) {
  const bool can_run = !situation.has_plan_error && situation.needs == Availability::up;
  const bool is_available = availability_in(situation) == Availability::up;
  // Dependents stop before it, unless their calls are held.
  const bool dependents_allow = !situation.has_live_dependents || is_available;
  switch (situation.stage) {
  case Stage::unloaded:
    if (situation.needs_only_manifest || (situation.awaits_demand && situation.has_manifest)) {
      return std::nullopt;
    }
    return order_if(should_run(situation) && situation.helper != HelperGrant::undecided,
                    Trigger::load);
  case Stage::loading:
  case Stage::backing_off: return order_if(!should_run(situation), Trigger::stop);
  case Stage::loaded:
    if (!should_run(situation)) {
      return Trigger::stop;
    }
    // Dependents of its last instance stop first, so that none of them sees two.
    return order_if(can_run && situation.may_start && dependents_allow &&
                        !situation.awaits_demand && !situation.optional_need_pending,
                    Trigger::start);
  case Stage::starting: return order_if(!should_run(situation) || !can_run, Trigger::stop);
  case Stage::running:
    return order_if((!is_available || !stays_running(situation)) && dependents_allow,
                    Trigger::stop);
  case Stage::failing: return Trigger::stop;
  default: return std::nullopt;
  }
}

} // namespace bulkhead
