#include "supervisor/change/config_changes.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>
#include <unordered_map>

#include "config/keys.hpp"
#include "config/sandbox_keys.hpp"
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

std::vector<std::string> lost_grants(const PluginSettings& before, const PluginSettings& after) {
  if (!after.sandbox) {
    return {};
  }
  if (!before.sandbox) {
    return {"all that its new `sandbox` does not grant"};
  }
  const Value earlier = describe_grants(*before.sandbox);
  const Value later = describe_grants(*after.sandbox);
  std::vector<std::string> lost;
  for (const auto& [key, granted] : earlier.members()) {
    const std::string_view name = View(key).string();
    if (View(granted).bool_or(false) && !later[name].bool_or(false)) {
      lost.push_back(fmt::format("`{}: true`", name));
    }
    for (const View item : View(granted).items()) {
      if (std::ranges::none_of(later[name].items(), [item](View kept) { return kept == item; })) {
        lost.push_back(item.is(BH_STRING) ? fmt::format("`{}: {}`", name, item.string())
                                          : fmt::format("`{}: {}`", name, item.integer_or(0)));
      }
    }
  }
  // In a sandbox, `shared` grants too.
  for (const std::string& service : before.shared) {
    if (std::ranges::count(after.shared, service) == 0) {
      lost.push_back(fmt::format("`shared: {}`", service));
    }
  }
  return lost;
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

ConfigChanges::ConfigChanges(const Config& before, const Config& after) {
  for (std::string& key :
       differing_keys(top_level_keys().write(before), top_level_keys().write(after))) {
    items_.push_back({Verb::changed, std::move(key)});
  }
  EntriesById earlier = entries_by_id(before);
  for (const PluginConfig& entry : after.plugins) {
    if (entry.policy.disabled_by_operator) {
      still_disabled_.push_back(entry.id);
    }
    const auto found = earlier.extract(entry.id);
    if (found.empty()) {
      items_.push_back({Verb::added, entry.id});
      continue;
    }
    const PluginConfig& old = *found.mapped();
    auto keys = differing_keys(entry_keys().write(old), entry_keys().write(entry));
    if (old.policy.disabled != entry.policy.disabled) {
      std::erase(keys, "disabled");
      items_.push_back(
          {entry.policy.disabled ? Verb::disabled : Verb::enabled, entry.id, std::move(keys)});
    } else if (!keys.empty()) {
      const bool restarts = old.settings != entry.settings && !entry.policy.disabled;
      items_.push_back({restarts ? Verb::restarted : Verb::changed, entry.id, std::move(keys)});
    }
  }
  for (const PluginConfig& entry : before.plugins) {
    if (earlier.contains(entry.id)) {
      items_.push_back({Verb::removed, entry.id});
    }
  }
}

std::string ConfigChanges::Item::text() const {
  return keys.empty() ? name : fmt::format("{} ({})", name, fmt::join(keys, ", "));
}

std::string ConfigChanges::text(const std::set<std::string>& down) const {
  static constexpr std::array verbs{"added",    "removed",   "enabled",
                                    "disabled", "restarted", "changed"};
  std::map<Verb, std::vector<std::string>> by_verb;
  for (const Item& item : items_) {
    const bool has_not_come_back = item.verb == Verb::restarted && down.contains(item.name);
    by_verb[has_not_come_back ? Verb::changed : item.verb].push_back(item.text());
  }
  std::vector<std::string> parts;
  parts.reserve(by_verb.size());
  for (const auto& [verb, items] : by_verb) {
    parts.push_back(
        fmt::format("{} {}", verbs.at(static_cast<std::size_t>(verb)), join_names(items)));
  }
  if (parts.empty()) {
    parts.emplace_back("nothing has changed");
  }
  if (!down.empty()) {
    parts.push_back("not running: " + join_names({down.begin(), down.end()}));
  }
  if (!still_disabled_.empty()) {
    parts.push_back("still disabled by an operator: " + join_names(still_disabled_));
  }
  return fmt::format("{}", fmt::join(parts, "; "));
}

std::string ConfigChanges::names() const {
  std::vector<std::string> all;
  all.reserve(items_.size());
  for (const Item& item : items_) {
    all.push_back(item.verb == Verb::disabled ? item.text() + " is disabled" : item.text());
  }
  return join_names(all);
}

std::vector<std::string> describe_lost_grants(const Config& before, const Config& after) {
  const EntriesById later = entries_by_id(after);
  std::vector<std::string> losses;
  for (const PluginConfig& entry : before.plugins) {
    const PluginConfig* const now = find_entry(later, entry.id);
    if (now == nullptr) {
      continue;
    }
    if (const auto lost = lost_grants(entry.settings, now->settings); !lost.empty()) {
      losses.push_back(fmt::format("{} has lost {}", entry.id, join_names(lost)));
    }
  }
  return losses;
}

} // namespace bulkhead
