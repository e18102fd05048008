#include "supervisor/change/unreadable_rules.hpp"

#include <algorithm>

#include "config/restrictions.hpp"

namespace bulkhead {

void keep_unreadable_rules(Config& fallback, std::span<PluginNode* const> present) {
  for (const PluginNode* plugin : present) {
    const Rare<Cause>& cause = plugin->cause();
    if (!cause || cause->code != CauseCode::config_invalid || plugin->manifest() == nullptr) {
      continue;
    }
    const Value description = describe_manifest(*plugin->manifest(), SchemaForm::parsed);
    const auto entry = std::ranges::find(fallback.plugins, plugin->id(), &PluginConfig::id);
    if (entry != fallback.plugins.end() &&
        !description["config"]["properties"][access_setting].is_null()) {
      entry->settings.config = plugin->settings().config;
      entry->policy.setting_places = plugin->policy.setting_places;
    }
  }
}

} // namespace bulkhead
