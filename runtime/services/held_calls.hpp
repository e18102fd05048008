// Keeps the calls to a provider that is about to be there: it starts on demand, restarts, or is
// being upgraded. A held call is still its caller's, with its deadline and its share of the
// caller's limits, so the hold needs no bound on their number.
#pragma once

#include <functional>

#include "services/party.hpp"

namespace bulkhead {

class HeldCalls : Pinned {
public:
  // `demanded` is called when a call arrives and none waits yet.
  HeldCalls(Party& provider, std::function<void()> demanded);
  ~HeldCalls() { provider_.set_held_calls(nullptr); }

  // From now on calls wait here, each for up to `limit_ms`. So do those that are in the provider's
  // run queue, which it has not seen yet.
  void begin(std::uint32_t limit_ms);

  // Passes the calls on in their order, to whoever provides their service now.
  void end();

  [[nodiscard]] bool active() const { return provider_.held_calls() == this; }

  void add(Task& dispatch); // a Call::Dispatch

private:
  void fail_overdue();

  Party& provider_;
  std::function<void()> demanded_;
  List<Task> waiting_; // each is a Call::Dispatch, oldest first
  std::uint32_t limit_ms_ = BH_FOREVER;
  Timer overdue_;
};

} // namespace bulkhead
