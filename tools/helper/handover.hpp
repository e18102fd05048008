// A helper's part in an upgrade: it gives the running instance's state and listeners to the host,
// and takes those of an earlier instance before its own starts.
#pragma once

#include "isolation/wire.hpp"
#include "supervisor/life/plugin.hpp"

namespace bulkhead::helper {

class HandoverSide final : Request {
public:
  explicit HandoverSide(Plugin& plugin) : plugin_(plugin) {}

  // Takes the messages save, go_on, state and listener. False for any other type of message.
  bool receive(const Frame& frame);

  void start_ended();

private:
  void save_when_clients_are_served();
  void answer(Result<View> state) override;
  Result<void> send_listeners();
  void go_on();

  Plugin& plugin_;
  std::uint64_t round_ = 0; // of the `save` that is to be answered
  std::uint64_t patience_ends_ns_ = 0;
  bool is_asked_ = false; // and the plugin's `save` has not been called yet
  FunctionTask caught_up_{[this] { save_when_clients_are_served(); }};
  Timer next_look_{plugin_.loop().timers(), [this] { save_when_clients_are_served(); }};
  Timer drop_unused_{plugin_.loop().timers(),
                     [this] { plugin_.part<PluginListeners>().inherited.clear(); }};
};

} // namespace bulkhead::helper
