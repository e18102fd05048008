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

using EntriesById = std::unordered_map<std::string_view, const PluginConfig*>;

EntriesById entries_by_id(const Config& config) {
  EntriesById entries;
  for (const PluginConfig& entry : config.plugins) {
    entries.emplace(entry.id, &entry);
  }
  return entries;
}

const PluginConfig* find_entry(const EntriesById& entries, std::string_view id) {
  const auto found = entries.find(id);
  return found != entries.end() ? found->second : nullptr;
}

} // namespace

bool are_same_entry(const PluginConfig& one, const PluginConfig& other) {
  return one.settings == other.settings && entry_keys().write(one) == entry_keys().write(other);
}

Config take_back(const Config& before, const Config& after, const Config& present,
                 const std::set<std::string>& in_any_case) {
  const EntriesById entries_before = entries_by_id(before);
  const EntriesById entries_after = entries_by_id(after);
  const EntriesById entries_now = entries_by_id(present);
  const auto goes_back = [&](const std::string& id) {
    const PluginConfig* const reloaded = find_entry(entries_after, id);
    const PluginConfig* const now = find_entry(entries_now, id);
    return in_any_case.contains(id) ||
           (reloaded != nullptr && now != nullptr ? are_same_entry(*reloaded, *now)
                                                  : reloaded == now);
  };
  const bool top_level_goes_back =
      differing_keys(top_level_keys().write(after), top_level_keys().write(present)).empty();
  Config result = top_level_goes_back ? before : present;
  result.plugins.clear();
  result.notes.clear();
  for (const PluginConfig& entry : before.plugins) {
    if (const PluginConfig* const kept =
            goes_back(entry.id) ? &entry : find_entry(entries_now, entry.id)) {
      result.plugins.push_back(*kept);
    }
  }
  for (const PluginConfig& entry : present.plugins) {
    if (!entries_before.contains(entry.id) && !goes_back(entry.id)) {
      result.plugins.push_back(entry);
    }
  }
  return result;
}

std::string describe_changes(const Config& before, const Config& after) {
  EntriesById earlier = entries_by_id(before);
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
