// Notices that a helper's loop has stopped turning. It counts pings and reads no clock, so a host
// that was stalled itself blames nobody. An idle helper is seldom pinged, since that would wake it.
#pragma once

#include "isolation/helper_process.hpp"

namespace bulkhead {

class Heartbeat : Pinned {
public:
  class Owner {
  public:
    virtual void heartbeat_missed() = 0;
    virtual void heartbeat_checked() = 0;

    // Of the helper's process, and of the program that it serves.
    [[nodiscard]] virtual std::uint64_t cpu_ns() const = 0;

    // Whether another deadline covers what the helper does now.
    [[nodiscard]] virtual bool may_block_its_loop() const = 0;

  protected:
    ~Owner() = default;
  };

  // With BH_FOREVER it still pings, since the helper's answers carry its usage.
  Heartbeat(TimerQueue& timers, Owner& owner, std::uint32_t timeout_ms)
      : timers_(timers), owner_(owner), timeout_ms_(timeout_ms) {}

  void start(HelperProcess& helper);
  void stop() { next_check_.stop(); }
  void answered() { unanswered_ = 0; }

private:
  void check();
  bool may_sleep_on();
  void wait_for_next_check();

  TimerQueue& timers_;
  Owner& owner_;
  const std::uint32_t timeout_ms_;
  HelperProcess* helper_ = nullptr;
  std::uint32_t unanswered_ = 0;
  std::uint32_t idle_checks_ = 0; // in a row
  std::uint64_t idle_cpu_ns_ = 0; // at the first of them
  Timer next_check_{timers_, [this] { check(); }};
};

} // namespace bulkhead
