// A plugin that takes access rules may have had its settings refused because of a slip in those
// very rules, such as a line that was commented out. A fallback would then run it without them.
#pragma once

#include <span>

#include "supervisor/plugin_node.hpp"

namespace bulkhead {

// Gives each such plugin in `fallback` the settings that were refused, so that it stays down.
void keep_unreadable_rules(Config& fallback, std::span<PluginNode* const> present);

} // namespace bulkhead
