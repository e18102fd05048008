// A helper's part in an upgrade: it gives the running instance's state and listeners to the host,
// and takes those of an earlier instance before its own starts.
#pragma once

#include "isolation/wire.hpp"
#include "supervisor/life/state_saver.hpp"

namespace bulkhead::helper {

class HandoverSide : Pinned {
public:
  explicit HandoverSide(Plugin& plugin) : plugin_(plugin) {}

  // Takes the messages save, cancel_save, state and listener. False for any other type of message.
  bool receive(const Frame& frame);

  void start_ended();

private:
  void save();

  Plugin& plugin_;
  std::optional<std::uint64_t> asked_in_round_;
  FunctionTask caught_up_{[this] { save(); }};
  std::optional<StateSaver> saver_;
  Timer drop_unused_{plugin_.loop().timers(),
                     [this] { plugin_.part<PluginListeners>().inherited.clear(); }};
};

} // namespace bulkhead::helper
