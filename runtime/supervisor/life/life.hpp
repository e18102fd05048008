// The life of a plugin, as a state machine. A plugin is in exactly one stage, and only a row of
// `transitions` moves it to another. Plugin does the work of each step, and rules.hpp says when a
// step is due. docs/internals/architecture.md draws the machine.
#pragma once

#include <cstdint>
#include <optional>

namespace bulkhead {

enum class Stage : std::uint8_t {
  unloaded,
  loading,                // its module reads the manifest
  loaded,                 // it waits for the plan, and for what it needs
  starting,               // its `start` has not answered yet
  running,                // it serves calls
  draining,               // it takes no new calls, and works off what had reached it
  failing,                // it failed while running; its `stop` follows the present callback
  stopping,               // its `stop` has not answered yet
  stopping_after_failure, //
  closing,                // its compartment is torn down, and then its instance is destroyed
  closing_after_stop,     // the same after a `stop` that succeeded
  closing_after_failure,  //
  stuck,                  // the teardown is past its deadline; it goes on if the job ever returns
  stuck_after_failure,    //
  backing_off,            // it waits for its next attempt
  failed,                 // it is not tried again unless the host asks
};

enum class Trigger : std::uint8_t {
  load,         // the supervisor's three orders
  start,        //
  stop,         //
  succeed,      // the load, start, drain, stop or teardown has ended well
  fail,         // it has not, or the running instance has failed
  time_out,     // the deadline of the stage has passed
  retry,        // the teardown has ended, and the policy allows another attempt
  clear_failure // the host wants it tried again
};

struct Transition {
  Stage from;
  Trigger trigger;
  Stage to;
};

inline constexpr Transition transitions[] = {
    {Stage::unloaded, Trigger::load, Stage::loading},

    {Stage::loading, Trigger::succeed, Stage::loaded},
    {Stage::loading, Trigger::fail, Stage::closing_after_failure},
    {Stage::loading, Trigger::stop, Stage::closing},

    {Stage::loaded, Trigger::start, Stage::starting},
    {Stage::loaded, Trigger::fail, Stage::closing_after_failure},
    {Stage::loaded, Trigger::stop, Stage::closing},

    {Stage::starting, Trigger::succeed, Stage::running},
    {Stage::starting, Trigger::fail, Stage::closing_after_failure},
    {Stage::starting, Trigger::stop, Stage::closing},

    {Stage::running, Trigger::fail, Stage::failing},
    {Stage::running, Trigger::stop, Stage::draining},
    {Stage::draining, Trigger::succeed, Stage::stopping},
    {Stage::draining, Trigger::time_out, Stage::stopping},
    {Stage::draining, Trigger::fail, Stage::failing},
    {Stage::failing, Trigger::stop, Stage::stopping_after_failure},

    {Stage::stopping, Trigger::succeed, Stage::closing_after_stop},
    {Stage::stopping, Trigger::fail, Stage::closing},
    {Stage::stopping, Trigger::time_out, Stage::closing},
    {Stage::stopping_after_failure, Trigger::succeed, Stage::closing_after_failure},
    {Stage::stopping_after_failure, Trigger::fail, Stage::closing_after_failure},
    {Stage::stopping_after_failure, Trigger::time_out, Stage::closing_after_failure},

    {Stage::closing, Trigger::succeed, Stage::unloaded},
    {Stage::closing, Trigger::time_out, Stage::stuck},
    {Stage::closing_after_stop, Trigger::succeed, Stage::unloaded},
    {Stage::closing_after_stop, Trigger::time_out, Stage::stuck},
    {Stage::closing_after_failure, Trigger::succeed, Stage::failed},
    {Stage::closing_after_failure, Trigger::retry, Stage::backing_off},
    {Stage::closing_after_failure, Trigger::time_out, Stage::stuck_after_failure},

    {Stage::stuck, Trigger::succeed, Stage::unloaded},
    {Stage::stuck_after_failure, Trigger::succeed, Stage::failed},
    {Stage::stuck_after_failure, Trigger::retry, Stage::backing_off},

    {Stage::backing_off, Trigger::time_out, Stage::unloaded},
    {Stage::backing_off, Trigger::stop, Stage::unloaded},
    {Stage::failed, Trigger::clear_failure, Stage::unloaded},
};

// Nothing if the trigger has no effect in that stage.
constexpr std::optional<Stage> next_stage(Stage from, Trigger trigger) {
  for (const Transition& transition : transitions) {
    if (transition.from == from && transition.trigger == trigger) {
      return transition.to;
    }
  }
  return std::nullopt;
}

// ---- Groups of stages ----

// It has neither an instance nor a helper, and waits for no deadline.
constexpr bool is_unloaded(Stage stage) {
  return stage == Stage::unloaded || stage == Stage::failed;
}

constexpr bool is_stopping(Stage stage) {
  return stage == Stage::stopping || stage == Stage::stopping_after_failure;
}

constexpr bool is_closing(Stage stage) {
  return stage == Stage::closing || stage == Stage::closing_after_stop ||
         stage == Stage::closing_after_failure;
}

constexpr bool is_stuck(Stage stage) {
  return stage == Stage::stuck || stage == Stage::stuck_after_failure;
}

// It has an instance that may be using what it needs.
constexpr bool is_live(Stage stage) {
  return stage == Stage::starting || stage == Stage::running || stage == Stage::draining ||
         stage == Stage::failing || is_stopping(stage) || is_closing(stage);
}

// The present attempt has failed, and is being wound up.
constexpr bool attempt_has_failed(Stage stage) {
  return stage == Stage::failing || stage == Stage::stopping_after_failure ||
         stage == Stage::closing_after_failure || stage == Stage::stuck_after_failure;
}

// No further attempt is planned.
constexpr bool has_failed_for_good(Stage stage) {
  return stage == Stage::failed || is_stuck(stage);
}

} // namespace bulkhead
