// The host's side of the messages of an upgrade: it takes the state and the listeners from one
// helper, and gives them to another.
#pragma once

#include "isolation/helper_process.hpp"
#include "supervisor/life/module.hpp"

namespace bulkhead {

class HandoverRelay : Pinned {
public:
  explicit HandoverRelay(HelperProcess& helper) : helper_(helper) {}

  // As in Module.
  void save(Module::Saved saved);
  void cancel_save();

  // Before the message `start`.
  Result<void> give(const Handover& handover);

  // Takes the messages listener and saved. False for any other type of message.
  bool receive(const Frame& frame);

private:
  void take_listener(const Frame& frame);

  HelperProcess& helper_;
  std::uint64_t round_ = 0; // tells the answer to this `save` from a late one to the last
  Module::Saved saved_;
  Handover taken_;
  std::optional<Error> shortage_; // of descriptors, in this round
};

} // namespace bulkhead
