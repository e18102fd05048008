#include "supervisor/change/running_config.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "config/layers.hpp"
#include "config/restrictions.hpp"
#include "supervisor/change/config_changes.hpp"
#include "supervisor/change/unreadable_rules.hpp"
#include "supervisor/manifest/settings_check.hpp"
#include "text/words.hpp"

namespace bulkhead {
namespace {

bool is_required_and_down(const PluginNode* plugin) {
  return plugin->required &&
         (plugin->availability() == Availability::absent || plugin->setback() == Setback::overdue);
}

} // namespace

Config RunningConfig::present() const {
  Config whole = top_level_;
  whole.plugins = supervisor_.present_entries();
  return whole;
}

void RunningConfig::boot(Config config, Change::Done done) {
  Change& change = supervisor_.changes().begin(ChangeKind::boot, {}, std::move(done));
  change.fall_back = [this](Change& boot) { return drop_optional_layers(boot); };
  apply(std::move(config), change);
}

Result<void> RunningConfig::check_reload(const Config& present, const Config& next) const {
  Result<void> accepted = check_isolation(catalog_, next.plugins);
  if (accepted) {
    accepted = check_layers_that_have_gone(present, next);
  }
  if (accepted) {
    accepted = check_changed_settings(next.plugins, supervisor_.plugins(), catalog_);
  }
  if (accepted && !next.continue_on_required_failure) {
    accepted = supervisor_.check_required(next.plugins);
  }
  return accepted;
}

Result<void> RunningConfig::reload(Result<Config> config, Change::Done done) {
  Config before = present();
  if (config) {
    supervisor_.keep_disabled(config->plugins);
  }
  if (Result<void> accepted = config ? check_reload(before, *config) : config.error(); !accepted) {
    parts_.shared.journal.add(BH_LOG_ERROR, "reload_refused", "",
                              "the running config stays: " + accepted.error().reason);
    return accepted;
  }
  ConfigChanges config_changes(before, *config);
  parts_.shared.journal.add(BH_LOG_INFO, "reloaded", "",
                            "the config was reloaded: " + config_changes.text());
  // A config that has not booted yet is nothing to go back to.
  const auto reload = supervisor_.changes().boot() == nullptr
                          ? std::make_shared<Reload>(Reload{std::move(before), *config})
                          : nullptr;
  Change& change = supervisor_.changes().begin(ChangeKind::reload, {}, std::move(done));
  change.config_changes = std::move(config_changes);
  if (reload) {
    change.fall_back = [this, reload](Change& own) { return take_reload_back(*reload, own); };
  }
  apply(std::move(*config), change);
  return {};
}

void RunningConfig::apply(Config config, Change& change) {
  owner_.use_top_level(config);
  protect_places(config);
  std::vector<PluginConfig> entries = std::exchange(config.plugins, {});
  top_level_ = std::move(config);
  supervisor_.apply(std::move(entries), change);
  // A grant may now cover something that was not there when its plugin started.
  for (PluginNode* plugin : supervisor_.plugins()) {
    if (!is_unloaded(plugin->stage()) && !parts_.protected_places.check(plugin->sandbox.grants)) {
      supervisor_.start_anew(*plugin, change);
    }
  }
}

// It leaves `config` as it was.
void RunningConfig::protect_places(Config& config) {
  const std::size_t count = config.plugins.size();
  config.plugins.insert(config.plugins.end(), trial_entries_.begin(), trial_entries_.end());
  parts_.protected_places = owner_.places_to_protect(config);
  config.plugins.resize(count);
}

Result<void> RunningConfig::upgrade(std::string_view id, Result<Config> config, Change::Done done) {
  Config now = present();
  if (Result<void> readable = config ? check_layers_that_have_gone(now, *config) : config.error();
      !readable) {
    return readable;
  }
  const auto entry = std::ranges::find(config->plugins, id, &PluginConfig::id);
  if (entry == config->plugins.end()) {
    return Error{BH_ERROR_NOT_FOUND, fmt::format("the new config has no plugin `{}`", id),
                 "to remove the plugin, reload"};
  }
  const auto trial = trial_entries_.insert(trial_entries_.end(), *entry);
  protect_places(now);
  Result<void> accepted = check_isolation(catalog_, {*entry});
  for (const PluginNode* plugin : supervisor_.plugins()) {
    if (accepted && plugin->id() != id && !is_unloaded(plugin->stage())) {
      if (const Result<void> apart = parts_.protected_places.check(plugin->sandbox.grants);
          !apart) {
        accepted = Error{apart.status(),
                         fmt::format("the new entry does not fit the sandbox of {}: {}",
                                     plugin->id(), apart.error().reason),
                         apart.error().fix};
      }
    }
  }
  if (accepted) {
    accepted = supervisor_.upgrade(id, std::move(*entry),
                                   [this, done = std::move(done), trial](const Change& change) {
                                     done(change);
                                     end_trial(trial);
                                   });
  }
  if (!accepted) {
    end_trial(trial);
  }
  return accepted;
}

// Without memory for that, more stays protected than has to be.
void RunningConfig::end_trial(std::list<PluginConfig>::iterator entry) try {
  trial_entries_.erase(entry);
  Config now = present();
  protect_places(now);
} catch (const std::bad_alloc&) {
}

bool RunningConfig::take_reload_back(const Reload& reload, Change& change) {
  if (continues_on_required_failure()) {
    return false;
  }
  std::string reason;
  std::set<std::string> failed;
  for (const PluginNode* plugin : supervisor_.start_order()) {
    const std::optional<Cause> why =
        is_required_and_down(plugin) ? plugin->explain() : std::nullopt;
    if (why && failed.insert(plugin->id()).second && reason.empty()) {
      reason =
          fmt::format("the required plugin {} could not run: {}", plugin->id(), why->error.reason);
    }
  }
  const Config now = present();
  const Config before = take_back(reload.before, reload.after, now, failed);
  Config fallback = before;
  keep_restrictions(fallback, now);
  keep_unreadable_rules(fallback, supervisor_.plugins());
  Change::Rollback rollback{reason.empty() ? "a required plugin could not run" : reason};
  if (!have_same_effect(before, fallback)) {
    const std::vector<std::string> losses = describe_lost_grants(before, fallback);
    rollback.has_lost_grants = !losses.empty();
    append_to_first_line(rollback.reason, "; the reload's restrictions stay: " +
                                              ConfigChanges(before, fallback).names() +
                                              (losses.empty() ? "" : "; so " + join_names(losses)));
  }
  change.result =
      Error{BH_ERROR_FAILED, "the config before the reload is back, since " + rollback.reason};
  change.rollback = std::move(rollback);
  parts_.shared.journal.add(BH_LOG_ERROR, "reload_rolled_back", "", change.result.error().reason);
  fall_back_to(std::move(fallback), change);
  return true;
}

// Only if they may be why a required plugin does not run.
bool RunningConfig::drop_optional_layers(Change& boot) {
  const auto suspect = [&](const PluginNode* plugin) {
    const bool stopped = has_failed_for_good(plugin->stage()) || plugin->plan_error ||
                         plugin->off() || plugin->setback() == Setback::overdue;
    return plugin->required && stopped &&
           (plugin->policy.from_optional_layer || plugin->plan_error);
  };
  const auto found = std::ranges::find_if(supervisor_.plugins(), suspect);
  if (!top_level_.fallback || continues_on_required_failure() ||
      found == supervisor_.plugins().end()) {
    return false;
  }
  Config plain = *top_level_.fallback;
  keep_unreadable_rules(plain, supervisor_.plugins());
  if (have_same_effect(plain, present())) {
    return false;
  }
  const PluginNode& plugin = **found;
  const std::optional<Cause> why = plugin.explain();
  plain.warnings.push_back(
      {"layer_ignored",
       {BH_ERROR_CONFIG,
        fmt::format("the user's config was left out but for its restrictions, since with it the "
                    "required plugin {} could not start: {}",
                    plugin.id(), why ? why->error.reason : "it is disabled"),
        "correct " + (plugin.policy.from_optional_layer && !plugin.policy.place.empty()
                          ? plugin.policy.place
                          : "that config")}});
  supervisor_.keep_disabled(plain.plugins);
  fall_back_to(std::move(plain), boot);
  return true;
}

// The required plugins are tried again, also those whose own entries stay the same.
void RunningConfig::fall_back_to(Config config, Change& change) {
  for (PluginConfig& plugin : config.plugins) {
    hold_back_if_not_isolable(catalog_, plugin);
  }
  change.has_fallen_back = true;
  apply(std::move(config), change);
  for (PluginNode* plugin : supervisor_.plugins()) {
    if (plugin->required && !plugin->off() &&
        (has_failed_for_good(plugin->stage()) || attempt_has_failed(plugin->stage()))) {
      supervisor_.start_anew(*plugin, change);
    }
  }
}

} // namespace bulkhead
