// The timers of ext/timer.h. A Delay is an operation, which completes once. A Ticker is a resource,
// which ticks until it is released. Both are as short as an extension's work can be.
#pragma once

#include <bulkhead/ext/timer.h>

#include "compartment/compartment.hpp"

namespace bulkhead {

class Delay final : public Operation {
public:
  Delay(Compartment& owner, std::uint32_t delay_ms, bh_done_fn done, void* user)
      : Operation(owner), delay_ms_(delay_ms), done_(done), user_(user) {}

  void start() { timer_.start(delay_ms_); }

private:
  void deliver(const bh_error* error) override { done_(user_, error); }

  Timer timer_{owner().loop().timers(), [this] { finish(); }};
  std::uint32_t delay_ms_;
  bh_done_fn done_;
  void* user_;
};

class Ticker final : public Resource {
public:
  Ticker(Compartment& owner, std::uint32_t period_ms, bh_tick_fn tick, void* user)
      : Resource(owner), period_ms_(period_ms), tick_(tick), user_(user) {
    timer_.start(period_ms);
  }

private:
  // Ticks that fall due while one waits for its turn are merged with it.
  void fire() {
    timer_.start(period_ms_);
    owner().defer(due_);
  }
  void deliver() {
    if (owner().is_open()) {
      owner().enter([this] { tick_(user_); });
    }
  }
  void on_release() override {
    timer_.stop();
    due_.unlink();
  }

  Timer timer_{owner().loop().timers(), [this] { fire(); }};
  FunctionTask due_{[this] { deliver(); }};
  std::uint32_t period_ms_;
  bh_tick_fn tick_;
  void* user_;
};

} // namespace bulkhead
