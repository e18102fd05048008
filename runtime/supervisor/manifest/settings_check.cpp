#include "supervisor/manifest/settings_check.hpp"

#include <fmt/format.h>

#include <unordered_map>

#include "config/setting_places.hpp"
#include "os/file.hpp"
#include "schema/checker.hpp"
#include "supervisor/plugin_node.hpp"

namespace bulkhead {
namespace {

// A new build may come with the very settings that the old one lacks.
bool has_its_library_still(const PluginNode& plugin) {
  const Result<bh_file_info> now = os::stat_path({nullptr, plugin.settings().path.c_str()});
  const std::optional<bh_file_info>& loaded = plugin.library_file;
  return now && loaded && now->device == loaded->device && now->inode == loaded->inode &&
         now->bytes == loaded->bytes && now->modified_ns == loaded->modified_ns;
}

} // namespace

Result<void> check_settings(const PluginDescription& description, const std::string& id,
                            View config, const PluginPolicy& policy) try {
  if (!description.config) {
    return {};
  }
  const std::optional<schema::Mismatch> wrong =
      schema::Checker().find_mismatch(*schema::Schema::parse(*description.config), config);
  if (!wrong) {
    return {};
  }
  const std::string place =
      policy.setting_places ? policy.setting_places->find(wrong->path) : policy.place;
  return Error{BH_ERROR_CONFIG,
               fmt::format("{}{}{}", place, place.empty() ? "" : ": ",
                           wrong->sentence(fmt::format("plugins.{}.config", id))),
               wrong->fix.empty() ? "correct it; `bulkhead describe` shows a plugin's settings"
                                  : wrong->fix};
} catch (const bh::Exception& failure) {
  return Error{BH_ERROR_CONFIG,
               fmt::format("the `config` of {} cannot be checked against its schema: {}", id,
                           failure.error().reason),
               "ask the plugin's author for a simpler schema"};
} catch (...) {
  return bh::current_error();
}

Result<void> check_changed_settings(const std::vector<PluginConfig>& entries,
                                    std::span<PluginNode* const> present, const Catalog& catalog) {
  std::unordered_map<std::string_view, const PluginNode*> by_id;
  std::unordered_map<std::string_view, const PluginNode*> by_library;
  for (const PluginNode* plugin : present) {
    by_id.emplace(plugin->id(), plugin);
    if (plugin->manifest() != nullptr && plugin->manifest()->description.config) {
      by_library.emplace(plugin->settings().path, plugin);
    }
  }
  for (const auto& [id, settings, policy] : entries) {
    // A mistake that the host already runs with must not keep it from all other changes.
    const auto before = by_id.find(id);
    if (policy.disabled || settings.program ||
        (before != by_id.end() && !before->second->policy.disabled &&
         before->second->settings().use == settings.use &&
         before->second->settings().config == settings.config)) {
      continue;
    }
    Result<void> checked;
    if (settings.path.empty()) {
      if (const Result<SharedManifest> built_in = catalog.find(settings.use);
          built_in && check_description((*built_in)->description)) {
        checked = check_settings((*built_in)->description, id, settings.config, policy);
      }
    } else if (const auto user = by_library.find(settings.path);
               user != by_library.end() && has_its_library_still(*user->second)) {
      checked = check_settings(user->second->manifest()->description, id, settings.config, policy);
    }
    if (!checked) {
      return checked;
    }
  }
  return {};
}

} // namespace bulkhead
