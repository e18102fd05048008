// Gets from a running instance what the next one inherits. It runs in the instance's own process.
//
// For as long as it exists, the instance's listeners accept nobody, and their clients wait in the
// system's queue. Destroying it lets the instance go on as before.
#pragma once

#include "supervisor/life/plugin.hpp"

namespace bulkhead {

class StateSaver final : Request {
public:
  // As KeptListener, but still the instance's.
  struct Socket {
    std::string_view address;
    std::uint64_t number;
    std::intptr_t native;
  };

  // Valid only during `Done`.
  struct State {
    View value;
    std::vector<Socket> sockets;
  };

  // It runs later, unless the instance stops first.
  using Done = std::function<void(const Result<State>&)>;

  StateSaver(Plugin& plugin, Done done);
  ~StateSaver() override;

private:
  void save_when_clients_are_served();
  void answer(Result<View> value) override;
  [[nodiscard]] Result<State> with_sockets(View value) const;

  Plugin& plugin_;
  PluginListeners& listeners_ = plugin_.part<PluginListeners>();
  Done done_;
  const std::uint64_t clients_must_end_ns_;
  Timer next_look_{plugin_.loop().timers(), [this] { save_when_clients_are_served(); }};
};

} // namespace bulkhead
