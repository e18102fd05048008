// The plugin that stands for an entry with `run`. It starts that program, and serves its tools.
#pragma once

#include <bulkhead/plugin.h>

#include <string>

namespace bulkhead::mcp {

// Its one service is named `id`. Its config has `command`, `directory` and `stop_timeout_ms`. A
// process can have one of these.
const bh_plugin* program_plugin(const std::string& id);

} // namespace bulkhead::mcp
