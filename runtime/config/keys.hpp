// The tables of the config's keys. They drive the parser, the copy of an entry that a helper gets,
// and schemas/config.schema.json, against which a test checks docs/reference/config.md.
#pragma once

#include "config/config.hpp"
#include "config/key.hpp"

namespace bulkhead {

const KeyTable<Config>& top_level_keys();
const KeyTable<PluginConfig>& entry_keys();

// After an entry's keys have been read: checks what no single key can, and adds what they imply.
// It throws as ConfigNode does, and so does the next.
void settle_entry(const ConfigNode& entry, PluginConfig& plugin);

std::string read_id(const ConfigNode& node);

Value config_schema();

} // namespace bulkhead
