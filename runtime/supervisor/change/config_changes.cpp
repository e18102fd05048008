#include "supervisor/change/config_changes.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <unordered_map>

#include "config/keys.hpp"
#include "text/words.hpp"

namespace bulkhead {
namespace {

std::vector<std::string> differing_keys(View before, View after) {
  std::vector<std::string> keys;
  for (const auto& [key, value] : after.members()) {
    if (const std::string_view name = View(key).string();
        name != "plugins" && before[name] != View(value)) {
      keys.emplace_back(name);
    }
  }
  return keys;
}

} // namespace

std::string describe_changes(const Config& before, const Config& after) {
  std::unordered_map<std::string_view, const PluginConfig*> earlier;
  for (const PluginConfig& entry : before.plugins) {
    earlier.emplace(entry.id, &entry);
  }
  std::vector<std::string> added;
  std::vector<std::string> removed;
  std::vector<std::string> restarted;
  std::vector<std::string> changed =
      differing_keys(top_level_keys().write(before), top_level_keys().write(after));
  for (const PluginConfig& entry : after.plugins) {
    const auto found = earlier.extract(entry.id);
    if (found.empty()) {
      added.push_back(entry.id);
      continue;
    }
    const PluginConfig& old = *found.mapped();
    const auto keys = differing_keys(entry_keys().write(old), entry_keys().write(entry));
    if (!keys.empty()) {
      (old.settings != entry.settings ? restarted : changed)
          .push_back(fmt::format("{} ({})", entry.id, fmt::join(keys, ", ")));
    }
  }
  for (const PluginConfig& entry : before.plugins) {
    if (earlier.contains(entry.id)) {
      removed.push_back(entry.id);
    }
  }
  std::vector<std::string> parts;
  for (const auto& [verb, names] : {std::pair("added", &added),
                                    {"removed", &removed},
                                    {"restarted", &restarted},
                                    {"changed", &changed}}) {
    if (!names->empty()) {
      parts.push_back(fmt::format("{} {}", verb, join_names(*names)));
    }
  }
  return parts.empty() ? "nothing has changed" : fmt::format("{}", fmt::join(parts, "; "));
}

} // namespace bulkhead
