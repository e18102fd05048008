// The keys of an entry that make its plugin a pool.
#pragma once

#include "config/config.hpp"
#include "config/key.hpp"

namespace bulkhead {

Key<PluginConfig> instances_key();
Key<PluginConfig> concurrency_key();
Key<PluginConfig> recycle_key();
Key<PluginConfig> call_timeout_key();

} // namespace bulkhead
