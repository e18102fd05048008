// What has gone wrong for a plugin lately, though it has not failed for good. Few plugins ever have
// one of these.
//
// It answers two questions. Should others still wait for it? They do for its `start_timeout`,
// counted across all attempts, and after that it is overdue until it has come up. And is it in a
// crash loop? That outlasts a start, since such a plugin is often up for a moment.
#pragma once

#include <functional>
#include <optional>

#include "base/timer.hpp"
#include "supervisor/life/cause.hpp"
#include "supervisor/rules.hpp"

namespace bulkhead {

class Setbacks : Pinned {
public:
  // `changed` is called when the passing of time has changed an answer.
  Setbacks(TimerQueue& timers, std::function<void()> changed);

  // It has failed, and is started again after `delay_ms`.
  void failed(const Error& error, std::uint32_t delay_ms, std::uint32_t time_left_ms);

  // What it needs went away before it had started. That too could go on for ever.
  void was_interrupted(std::uint32_t time_left_ms);

  // It waits for something else now, or the host has asked for something that gives it a new
  // chance.
  void forget_interruptions();

  void came_up();

  [[nodiscard]] Setback latest() const;
  [[nodiscard]] bool is_in_crash_loop() const;
  [[nodiscard]] Cause describe_crash_loop() const;

  // The same between two attempts, with all that is known of the last failure.
  [[nodiscard]] Cause as_crash_loop(Cause last) const;

private:
  std::function<void()> changed_;
  std::uint32_t failures_in_a_row_ = 0;
  std::string last_reason_;
  bool is_retrying_ = false;
  bool is_overdue_ = false;
  Timer until_overdue_;
  Timer steady_run_;
};

} // namespace bulkhead
