#include "config/merge.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <memory_resource>
#include <unordered_map>
#include <utility>

#include "config/folders.hpp"
#include "config/keys.hpp"
#include "config/restrictions.hpp"
#include "config/slips.hpp"
#include "text/words.hpp"

namespace bulkhead {
namespace {

bool names_its_code(const ConfigNode& entry) {
  return entry["use"] || entry["run"];
}

void note_waivers(const ConfigNode& entry, PluginConfig& plugin) {
  Waivers& waivers = plugin.policy.waivers;
  const View keys = entry.value();
  if (names_its_code(entry)) {
    waivers = {}; // they were about another library
  }
  for (const bh_member& member : keys.members()) {
    const std::string_view key = View(member.key).string();
    if (key == "sandbox") {
      waivers.sandbox = !plugin.settings.sandbox;
    } else if (key == "memory_limit") {
      waivers.memory_limit = plugin.settings.memory_limit == 0;
    } else if (key == "cpu_limit") {
      waivers.cpu_limit = plugin.settings.cpu_percent == 0;
    } else if (key == "recycle") {
      waivers.recycle = !plugin.settings.pool.recycles();
    } else if (key == "call_timeout") {
      waivers.call_timeout = plugin.settings.pool.call_timeout_ms == 0;
    }
  }
}

// It cannot be refused, since a plugin may have a setting of that name.
void note_misplaced_restrictions(const ConfigNode& entry, Config& config) {
  for (const bh_member& setting : entry.value()["config"].members()) {
    static constexpr std::array<std::string_view, 6> keys{
        "sandbox", "isolation", "sha256", "memory_limit", "cpu_limit", "call_timeout"};
    if (const std::string_view key = View(setting.key).string();
        std::ranges::count(keys, key) != 0 && !entry.mentions(key)) {
      config.notes.push_back(
          {"key_in_config",
           fmt::format(
               "{} has `{}` under `config`, where only the plugin reads it; to restrict the "
               "plugin, put it beside `id`",
               entry["id"].text(), key)});
    }
  }
}

// The entries of one layer, on their way into the config.
class EntryMerger {
public:
  // The config's first `from_earlier_layers` plugins were there before this layer's folders.
  EntryMerger(const ConfigNode& list, const Origin& origin, Config& config,
              std::size_t from_earlier_layers)
      : list_(list), origin_(origin), config_(config), from_earlier_layers_(from_earlier_layers),
        seen_(list.list_size(), &arena_), slips_(list, origin) {
    config.plugins.reserve(config.plugins.size() + list.list_size());
    for (const PluginConfig& plugin : config.plugins) {
      earlier_.emplace(plugin.id, earlier_.size());
    }
  }

  void run() {
    for (std::size_t index = 0; index < list_.list_size(); ++index) {
      merge(index);
    }
    for (const auto& [path, id] : displaced_) {
      leave_out_shadowed(path, id, config_);
    }
    slips_.settle(config_);
  }

private:
  void merge(std::size_t index) {
    const ConfigNode entry = list_.item(index);
    // Without its id, nobody can tell which plugin a mistake is about.
    if (!origin_.forgiving || !entry["id"]) {
      entry.expect_map(entry_keys().names());
    }
    const std::string id = read_id(entry.required("id"));
    PluginConfig* plugin = nullptr;
    try {
      refuse_repeated(entry, index);
      plugin = &plugin_for(entry, id);
    } catch (const bh::Exception& refusal) {
      const bool is_repeated = seen_.at(entry["id"].text()) != index;
      if (!(is_repeated ? origin_.forgiving : origin_.optional) ||
          (may_be_cut(index) && entry.value().size() == 1)) {
        throw;
      }
      return slips_.add_stray(entry, refusal.error());
    }
    plugin->policy.has_entry = true;
    if (entry.line() != 0) {
      plugin->policy.place = fmt::format("{}:{}", origin_.file, entry.line());
    }
    if (origin_.forgiving) {
      return try_to_read(entry, index, *plugin);
    }
    read(entry, *plugin);
  }

  void refuse_repeated(const ConfigNode& entry, std::size_t index) {
    if (const auto [first, fresh] = seen_.emplace(entry["id"].text(), index); !fresh) {
      entry["id"].refuse(
          fmt::format("repeats `{}`, the id of {}", first->first, list_.item(first->second).name()),
          "give each entry an id of its own");
    }
  }

  // An entry without `use` is about a plugin that is there already.
  PluginConfig& plugin_for(const ConfigNode& entry, const std::string& id) {
    if (const auto found = earlier_.find(id); found != earlier_.end()) {
      PluginConfig& plugin = config_.plugins[found->second];
      if (plugin.policy.discovered && names_its_code(entry)) {
        displace(plugin, found->second < from_earlier_layers_);
      }
      return plugin;
    }
    if (names_its_code(entry)) {
      PluginConfig& plugin = config_.plugins.emplace_back();
      plugin.id = id;
      return plugin;
    }
    if (const auto skipped = config_.skipped_libraries.find(id);
        skipped != config_.skipped_libraries.end()) {
      return config_.plugins.emplace_back(skipped->second);
    }
    entry.expect_map(entry_keys().names()); // `use` may be misspelt
    std::vector<std::string_view> ids;
    for (const PluginConfig& plugin : config_.plugins) {
      ids.emplace_back(plugin.id);
    }
    entry.refuse(fmt::format("has no `use`, and no earlier layer or plugin folder has `{}`", id),
                 "add `use` or `run`, or correct the id" + nearest_hint(id, ids));
  }

  // An entry takes the id of a folder's plugin. What an earlier layer has denied that id stays. In
  // the folder's own layer it does not, or a file's name could put a listed plugin in a sandbox.
  void displace(PluginConfig& plugin, bool is_from_earlier_layer) {
    const PluginConfig discovered = std::exchange(plugin, {plugin.id, {}, {}});
    if (is_from_earlier_layer) {
      keep_restrictions(plugin, discovered);
      if (!discovered.policy.has_entry && discovered.settings.isolated()) {
        plugin.settings.isolation = Isolation::none;
      }
    }
    displaced_.emplace_back(discovered.settings.path, discovered.id);
  }

  void read(const ConfigNode& entry, PluginConfig& plugin) const {
    entry_keys().read_known(entry, origin_, plugin);
    settle_entry(entry, plugin);
    note_waivers(entry, plugin);
    note_misplaced_restrictions(entry, config_);
    plugin.policy.from_optional_layer = plugin.policy.from_optional_layer || origin_.optional;
  }

  // Of an entry with a mistake only `use` counts, so that no folder brings that library in its
  // stead.
  void try_to_read(const ConfigNode& entry, std::size_t index, PluginConfig& plugin) {
    const PluginConfig before = plugin;
    bool has_known_keys = false;
    try {
      entry.expect_map(entry_keys().names());
      has_known_keys = true;
      read(entry, plugin);
    } catch (const bh::Exception& refusal) {
      if (has_known_keys && may_be_cut(index)) {
        throw;
      }
      plugin = before;
      if (const std::string_view use = entry.value()["use"].string(); !use.empty()) {
        const Value library = bh::map({{"use", use}});
        entry_keys().read_known({library, nullptr, {}}, origin_, plugin);
      }
      slips_.add_invalid(entry, refusal.error());
    }
  }

  // If the text stops inside a bad entry, any number of entries may be missing behind it.
  [[nodiscard]] bool may_be_cut(std::size_t index) const {
    return origin_.ends_abruptly && index == list_.list_size() - 1;
  }

  const ConfigNode& list_;
  const Origin& origin_;
  Config& config_;
  std::size_t from_earlier_layers_;
  std::unordered_map<std::string, std::size_t> earlier_;
  std::pmr::monotonic_buffer_resource arena_;
  std::pmr::unordered_map<std::string_view, std::size_t> seen_;
  std::vector<std::pair<std::string, std::string>> displaced_;
  EntrySlips slips_;
};

} // namespace

void merge_layer(const ConfigNode& root, const Origin& origin, Config& config) {
  const std::size_t from_earlier_layers = config.plugins.size();
  top_level_keys().read(root, origin, config);
  const bool may_lack_plugins = root["plugin_folders"] || !origin.first || origin.optional;
  const ConfigNode list = may_lack_plugins ? root["plugins"] : root.required("plugins");
  if (list.list_size() > most_plugins) {
    list.refuse("has more than 100,000 entries");
  }
  EntryMerger(list, origin, config, from_earlier_layers).run();
  drop_discovered_twice(config);
}

bool is_top_key(std::string_view key) {
  return std::ranges::count(top_level_keys().names(), key) != 0;
}

} // namespace bulkhead
