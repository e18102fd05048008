// The keys of an entry that say what its process runs, and with which variables.
#pragma once

#include "config/config.hpp"
#include "config/key.hpp"

namespace bulkhead {

Key<PluginConfig> run_key();
Key<PluginConfig> python_key();
Key<PluginConfig> env_key();

// Refuses those of an entry's keys that do not go with its kind of code.
void check_process_keys(const ConfigNode& entry, const PluginSettings& settings);

// Whether a helper can be started with this variable although its sandbox is not there yet.
bool is_harmless_before_sandbox(std::string_view variable);

} // namespace bulkhead
