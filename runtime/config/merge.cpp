#include "config/merge.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <memory_resource>
#include <unordered_map>
#include <utility>

#include "config/folders.hpp"
#include "config/keys.hpp"
#include "text/words.hpp"

namespace bulkhead {
namespace {

void read_entry(const ConfigNode& entry, const Origin& origin, PluginConfig& plugin) {
  entry_keys().read_known(entry, origin, plugin);
  check_entry(entry, plugin.settings);
  plugin.policy.from_optional_layer = plugin.policy.from_optional_layer || origin.optional;
  if (entry.line() != 0) {
    plugin.policy.place = fmt::format("{}:{}", origin.file, entry.line());
  }
}

// An entry without `use` is about a plugin that is there already. If that has been uninstalled, the
// rest of what a user wrote still counts.
void ignore_stray(const ConfigNode& entry, const std::string& id, const Origin& origin,
                  Config& config) try {
  std::vector<std::string_view> ids;
  for (const PluginConfig& plugin : config.plugins) {
    ids.emplace_back(plugin.id);
  }
  entry.refuse(fmt::format("has no `use`, and no earlier layer or plugin folder has `{}`", id),
               "add `use` or correct the id" + nearest_hint(id, ids));
} catch (const bh::Exception& refusal) {
  if (!origin.optional) {
    throw;
  }
  config.warnings.push_back({"entry_ignored", refusal.error()});
}

void read_plugins(const ConfigNode& list, const Origin& origin, Config& config) {
  if (list.list_size() > most_plugins) {
    list.refuse("has more than 100,000 entries");
  }
  config.plugins.reserve(config.plugins.size() + list.list_size());
  std::unordered_map<std::string, std::size_t> earlier;
  for (const PluginConfig& plugin : config.plugins) {
    earlier.emplace(plugin.id, earlier.size());
  }
  std::pmr::monotonic_buffer_resource arena;
  std::pmr::unordered_map<std::string_view, std::size_t> seen(list.list_size(), &arena);
  std::vector<std::pair<std::string, std::string>> displaced;
  for (std::size_t index = 0; index < list.list_size(); ++index) {
    const ConfigNode entry = list.item(index);
    entry.expect_map(entry_keys().names());
    const std::string id = read_id(entry.required("id"));
    if (const auto [first, fresh] = seen.emplace(entry["id"].text(), index); !fresh) {
      entry["id"].refuse(
          fmt::format("repeats `{}`, the id of {}", id, list.item(first->second).name()),
          "give each entry an id of its own");
    }
    const auto found = earlier.find(id);
    const auto skipped = config.skipped_libraries.find(id);
    const bool lacks_library = found == earlier.end() && !entry["use"];
    if (lacks_library && skipped == config.skipped_libraries.end()) {
      ignore_stray(entry, id, origin, config);
      continue;
    }
    PluginConfig& plugin =
        found != earlier.end() ? config.plugins[found->second] : config.plugins.emplace_back();
    if (lacks_library) {
      plugin = skipped->second;
    } else if (plugin.policy.discovered && entry["use"]) {
      displaced.emplace_back(std::exchange(plugin, {}).settings.path, id);
    }
    read_entry(entry, origin, plugin);
  }
  for (const auto& [path, id] : displaced) {
    leave_out_shadowed(path, id, config);
  }
}

} // namespace

void merge_layer(const ConfigNode& root, const Origin& origin, Config& config) {
  top_level_keys().read(root, origin, config);
  const bool may_lack_plugins = root["plugin_folders"] || !origin.first || origin.optional;
  read_plugins(may_lack_plugins ? root["plugins"] : root.required("plugins"), origin, config);
  drop_discovered_twice(config);
}

bool is_top_key(std::string_view key) {
  return std::ranges::count(top_level_keys().names(), key) != 0;
}

} // namespace bulkhead
