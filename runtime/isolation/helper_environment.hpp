// The variables of a helper. It is started with the host's, or with a part of those. Its entry's
// `env` follows in a message, so that no variable acts before the sandbox does, and no credential
// is in the warden.
#pragma once

#include <functional>
#include <memory>

#include "supervisor/life/plugin.hpp"

namespace bulkhead {

std::vector<std::string> helper_environment(const PluginSettings& settings);

// Gets the values for an entry's `env`. It asks for credentials as the host, since it is the config
// that names them, and not the plugin. Destroying it calls it off.
class VariableLookup : Pinned {
public:
  // Gets a map from names to values, at once if there is no credential to ask for.
  using Done = std::function<void(Result<Value>)>;

  VariableLookup(Party& host, Plugin& plugin, Done done);
  ~VariableLookup();

private:
  struct State;
  std::shared_ptr<State> state_; // its calls keep it until they have ended
};

} // namespace bulkhead
