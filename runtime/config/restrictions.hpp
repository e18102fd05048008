// The parts of a config that take rights away from a plugin, and how they outlast a fallback.
//
// A config is taken back when a required plugin cannot run with it. The reason may well be one of
// its restrictions, and the plugin must not get rid of that by failing. So the config that comes
// back is first made as tight as the one that goes.
#pragma once

#include "config/config.hpp"
#include "config/node.hpp"

namespace bulkhead {

// The one setting of a plugin's `config` that is known to restrict others.
inline constexpr std::string_view access_setting = "access";

// Whether an entry has a key that can restrict.
bool may_restrict(const ConfigNode& entry);

// A sandbox, a pool, and the limits on memory and CPU imply `isolation: process`.
void isolate_if_restricted(PluginSettings& settings);

// Each gives `fallback` the tighter of each pair of restrictions. Access rules, and two digests for
// one file, cannot be compared, so there those of `latest` count.
void keep_restrictions(PluginConfig& fallback, const PluginConfig& latest);
void keep_restrictions(Config& fallback, const Config& latest);

// Whether the two give each plugin the same settings, and the same budget.
bool have_same_effect(const Config& one, const Config& other);

} // namespace bulkhead
