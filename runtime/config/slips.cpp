#include "config/slips.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

#include "config/credentials_files.hpp"
#include "config/keys.hpp"
#include "config/restrictions.hpp"
#include "os/location.hpp"
#include "text/words.hpp"

namespace bulkhead {
namespace {

// Each is compared with each plugin. A layer with more is taken as unreadable.
constexpr std::size_t most_slips_of_a_layer = 256;

constexpr std::size_t shortest_telling_prefix = 3;

bool may_be_typo_for(std::string_view typed, std::string_view name) {
  const std::size_t shorter = std::min(typed.size(), name.size());
  const std::size_t longer = std::max(typed.size(), name.size());
  const std::size_t allowed = std::max<std::size_t>(longer / 3, 1);
  if (shorter >= shortest_telling_prefix && typed.substr(0, shorter) == name.substr(0, shorter)) {
    return true;
  }
  return longer - shorter <= allowed && edits_between(typed, name) <= allowed;
}

// An entry may also mean a plugin by its library, in place of its id or under a misspelt `use`.
bool may_mean(View entry, const PluginConfig& plugin) {
  const std::string library = os::file_name(plugin.settings.use);
  const std::string_view id = entry["id"].string();
  const auto names_library = [&](const bh_member& member) {
    return !plugin.settings.path.empty() && os::file_name(View(member.value).string()) == library;
  };
  return may_be_typo_for(id, plugin.id) || id == library.substr(0, library.find('.')) ||
         std::ranges::any_of(entry.members(), names_library);
}

bool has_unknown_key(const ConfigNode& entry) try {
  entry.expect_map(entry_keys().names());
  return false;
} catch (const bh::Exception&) {
  return true;
}

std::string fix_of(const Error& error) {
  return error.fix.empty() ? "correct that" : error.fix;
}

} // namespace

void EntrySlips::add_invalid(const ConfigNode& entry, const Error& error) {
  slips_.push_back({entry.value(), error, false, true});
}

void EntrySlips::add_stray(const ConfigNode& entry, const Error& error) {
  slips_.push_back({entry.value(), error, true, may_restrict(entry) || has_unknown_key(entry)});
}

void EntrySlips::hold_back(PluginConfig& plugin, const Slip& slip) const {
  if (!origin_.forgiving) {
    throw bh::Exception(slip.error);
  }
  if (!plugin.settings.held_back) {
    const char* const why =
        slip.is_stray ? "an entry that may be meant to restrict it" : "its entry";
    plugin.settings.held_back = HeldBack{
        fmt::format("it was not started, since {} has a mistake: {}", why, slip.error.reason),
        fix_of(slip.error)};
  }
}

void EntrySlips::settle(Config& config) const {
  if (slips_.empty()) {
    return;
  }
  if (slips_.size() > most_slips_of_a_layer) {
    list_.refuse("has more than 256 entries that cannot be applied. The first: " +
                     slips_.front().error.reason,
                 slips_.front().error.fix);
  }
  // A plugin that has an entry of its own in this layer is not what another one means.
  std::unordered_set<std::string_view> named;
  for (const View entry : list_.value().items()) {
    named.insert(entry["id"].string());
  }
  for (const Slip& slip : slips_) {
    bool is_told = false; // as the cause of a plugin
    for (PluginConfig& plugin : config.plugins) {
      const bool is_own = plugin.id == slip.entry["id"].string();
      if (is_own || (slip.is_stray && slip.may_restrict && !named.contains(plugin.id) &&
                     may_mean(slip.entry, plugin))) {
        hold_back(plugin, slip);
        for (const bh_member& member : slip.entry.members()) { // `config` may be the slip
          add_credentials_files(plugin.settings, member.value, config.other_credentials_files);
        }
        is_told = is_told || (is_own && !plugin.policy.disabled);
      }
    }
    if (!is_told) {
      config.warnings.push_back({"entry_ignored", slip.error});
    }
  }
}

void hold_back_those_whose_rule_is_mistyped(Config& config) {
  for (const PluginConfig& keeper : config.plugins) {
    const View rules = keeper.settings.config[access_setting];
    if (rules.find("*") == nullptr) {
      continue;
    }
    for (const bh_member& rule : rules.members()) {
      const std::string_view id = View(rule.key).string();
      if (id == "*" || std::ranges::count(config.plugins, id, &PluginConfig::id) != 0) {
        continue;
      }
      for (auto& [other, settings, policy] : config.plugins) {
        if (!settings.sandbox && rules.find(other) == nullptr && may_be_typo_for(id, other)) {
          settings.held_back = HeldBack{
              fmt::format("it was not started, since the `access` of {} has a rule for `{}`, which "
                          "is no plugin and may be meant for it",
                          keeper.id, id),
              "correct that id, or remove the rule"};
        }
      }
    }
  }
}

void hold_back_all(Config& config, const Error& error) {
  for (PluginConfig& plugin : config.plugins) {
    plugin.settings.held_back = HeldBack{
        "it was not started, since a layer that may restrict it cannot be read: " + error.reason,
        fix_of(error)};
  }
}

} // namespace bulkhead
