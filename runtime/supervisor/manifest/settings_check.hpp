// Checks the `config` of entries against the schemas in their plugins' manifests.
#pragma once

#include <span>

#include "supervisor/life/module.hpp"

namespace bulkhead {

class PluginNode;

// Fails with BH_ERROR_CONFIG, and the file, line and key of the first wrong setting. `description`
// has passed its own check.
Result<void> check_settings(const PluginDescription& description, const std::string& id,
                            View config, const PluginPolicy& policy);

// For a reload: the same for each entry that is new or changed, if its manifest is known already.
// Any other is checked when it loads.
Result<void> check_changed_settings(const std::vector<PluginConfig>& entries,
                                    std::span<PluginNode* const> present, const Catalog& catalog);

} // namespace bulkhead
