// Applies an isolated plugin's logs, self-report, events and subscriptions to its compartment in
// the host.
//
// An event that is passed on may never reach the plugin, which may stop or crash first. So the
// helper says how many it has taken: when a subscription ends, and before each event if the
// plugin's calls may be held. The next instance then finds the rest counted in `missed`.
#pragma once

#include "isolation/call_relay.hpp"
#include "supervisor/life/plugin.hpp"

namespace bulkhead {

class StatusRelay : Pinned {
public:
  StatusRelay(Plugin& plugin, Events& events, CallRelay::Send send)
      : plugin_(plugin), events_(events), send_(std::move(send)) {}

  // False for a type of message that is not its own.
  bool receive(const Frame& frame);

private:
  struct Subscribed {
    StatusRelay* relay;
    std::uint64_t there;
    bh_handle here;
    std::uint64_t passed_on = 0; // with those that they count as missed
  };

  void take_self_report(const Frame& frame);
  void subscribe(std::uint64_t there, std::string_view topic);
  void pass_on(Subscribed& to, const bh_event& event);
  void confirm(std::uint64_t there, std::uint64_t taken);

  Plugin& plugin_;
  Events& events_;
  CallRelay::Send send_;
  std::unordered_map<std::uint64_t, Subscribed> subscriptions_;
};

} // namespace bulkhead
