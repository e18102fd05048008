#include "supervisor/life/setbacks.hpp"

#include <fmt/format.h>

#include "text/quantities.hpp"

namespace bulkhead {
namespace {

constexpr std::uint32_t failures_of_a_crash_loop = 5;

// A run this long ends a row of failures.
constexpr std::uint32_t steady_run_ms = 10'000;

} // namespace

Setbacks::Setbacks(TimerQueue& timers, std::function<void()> changed)
    : changed_(std::move(changed)), until_overdue_(timers,
                                                   [this] {
                                                     is_overdue_ = true;
                                                     changed_();
                                                   }),
      steady_run_(timers, [this] {
        failures_in_a_row_ = 0;
        changed_();
      }) {}

void Setbacks::failed(const Error& error, std::uint32_t delay_ms, std::uint32_t time_left_ms) {
  last_reason_ = error.reason.substr(0, error.reason.find('\n'));
  ++failures_in_a_row_;
  is_retrying_ = true;
  steady_run_.stop();
  was_interrupted(time_left_ms);
  if (until_overdue_.running() && delay_ms >= until_overdue_.remaining_ms()) {
    until_overdue_.stop();
    is_overdue_ = true;
  }
}

void Setbacks::was_interrupted(std::uint32_t time_left_ms) {
  if (!is_overdue_ && !until_overdue_.running()) {
    until_overdue_.start(time_left_ms);
  }
}

void Setbacks::forget_interruptions() {
  if (!is_retrying_) {
    until_overdue_.stop();
    is_overdue_ = false;
  }
}

void Setbacks::came_up() {
  is_retrying_ = false;
  forget_interruptions();
  if (failures_in_a_row_ != 0 && !steady_run_.running()) {
    steady_run_.start(steady_run_ms);
  }
}

Setback Setbacks::latest() const {
  if (is_overdue_) {
    return Setback::overdue;
  }
  return is_retrying_ ? Setback::retrying : Setback::none;
}

bool Setbacks::is_in_crash_loop() const {
  return failures_in_a_row_ >= failures_of_a_crash_loop;
}

Cause Setbacks::describe_crash_loop() const {
  return {
      CauseCode::crash_loop,
      CausePhase::run,
      {BH_ERROR_FAILED,
       fmt::format("it has failed {} times in a row, and has not yet run for {} since; the last "
                   "time: {}",
                   failures_in_a_row_, duration_text(steady_run_ms), last_reason_),
       "see the events of the report for each failure"}};
}

Cause Setbacks::as_crash_loop(Cause last) const {
  last.code = CauseCode::crash_loop;
  last.error.reason = fmt::format("it has failed {} times in a row; the last time: {}",
                                  failures_in_a_row_, last.error.reason);
  return last;
}

} // namespace bulkhead
