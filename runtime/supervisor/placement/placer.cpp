#include "supervisor/placement/placer.hpp"

#include <fmt/format.h>

#include "supervisor/manifest/library_identity.hpp"
#include "supervisor/placement/crash_guard.hpp"
#include "supervisor/plugin_node.hpp"

namespace bulkhead {
namespace {

// Null unless the file at its path is one that an upgrade has not got to run.
std::shared_ptr<const KeptCode> code_to_run(PluginNode& plugin) {
  const std::shared_ptr<KeptCode>& kept = plugin.kept_code;
  if (plugin.tries_its_file || !kept || kept->path != plugin.settings().path ||
      kept->unproven_file != library_identity(kept->path)) {
    return nullptr;
  }
  plugin.journal().add(
      BH_LOG_WARNING, "kept_code_used", plugin.id(),
      fmt::format("it runs a copy of the code that worked, since the upgrade to {} "
                  "has failed; the next boot will load that file",
                  kept->path));
  return kept;
}

bool only_here(const Catalog& catalog, const PluginSettings& settings) {
  return settings.is_built_in() && catalog.is_hosts_own(settings.use);
}

Result<void> check_isolation_of(const Catalog& catalog, const PluginConfig& plugin) {
  const auto& [id, settings, policy] = plugin;
  if (settings.isolation == Isolation::none || !only_here(catalog, settings) ||
      settings.held_back) {
    return {};
  }
  return Error{BH_ERROR_CONFIG,
               fmt::format("{}{}{} has `isolation: {}`, but `{}` is linked into the host, "
                           "so a helper cannot load it",
                           policy.place, policy.place.empty() ? "" : ": ", id,
                           settings.isolated() ? "process" : "auto", settings.use),
               "remove `isolation` and the keys that imply it, or build the plugin as a shared "
               "library"};
}

} // namespace

Result<void> check_isolation(const Catalog& catalog, const std::vector<PluginConfig>& plugins) {
  for (const PluginConfig& plugin : plugins) {
    if (Result<void> possible = check_isolation_of(catalog, plugin); !possible) {
      return possible;
    }
  }
  return {};
}

void hold_back_if_not_isolable(const Catalog& catalog, PluginConfig& plugin) {
  if (const Result<void> possible = check_isolation_of(catalog, plugin); !possible) {
    plugin.settings.held_back = HeldBack{possible.error().reason, possible.error().fix};
  }
}

void Placer::record_harm(PluginNode& plugin, std::string_view what) {
  plugin.placement.harm = what;
  moved_.add(plugin, what);
  plugin.journal().add(
      BH_LOG_WARNING, "moved_to_helper", plugin.id(),
      fmt::format("it {}, so it runs isolated until its library has changed", what));
}

void Placer::place(PluginNode& plugin) {
  using Where = Placement::Where;
  Placement& placement = plugin.placement;
  const Isolation isolation = plugin.settings().isolation;
  const std::optional<std::string> phase = plugin.parts().crash_guard.suspicion(plugin);
  if (isolation == Isolation::process) {
    placement.where = Where::configured;
  } else if (isolation == Isolation::automatic) {
    if (placement.harm.empty()) {
      placement.harm = moved_.reason_for(plugin);
    }
    if (placement.harm.empty() && phase) {
      record_harm(plugin, "ended an earlier boot");
    }
    placement.where = placement.harm.empty() ? Where::host : Where::moved;
  } else if (!phase || only_here(catalog_, plugin.settings())) {
    placement.where = Where::host;
  } else if (std::exchange(placement.where, Where::quarantined) != Where::quarantined) {
    plugin.journal().add(BH_LOG_WARNING, "quarantined", plugin.id(),
                         fmt::format("an earlier boot ended inside its {}, so it runs isolated "
                                     "until it has run cleanly or its library has changed",
                                     *phase == "run" ? "code" : *phase));
  }
}

std::unique_ptr<Module> Placer::make_module(PluginNode& plugin) {
  if (const Rare<HeldBack>& held = plugin.settings().held_back) {
    return make_failing_module(plugin, cause_of_holding_back(*held));
  }
  if (plugin.placement.is_in_helper()) {
    return plugin.settings().pool ? isolator_.make_pool_module(plugin, code_to_run(plugin))
                                  : isolator_.make_isolated_module(plugin, code_to_run(plugin));
  }
  CrashGuard& crash_guard = plugin.parts().crash_guard;
  if (const std::optional<std::string> phase = crash_guard.suspicion(plugin)) {
    // It cannot be isolated. Leaving it out once lets the host come up and be fixed.
    crash_guard.clear_suspicion(plugin.id());
    return make_failing_module(
        plugin, Cause{CauseCode::crashed_last_boot,
                      CausePhase::load,
                      {BH_ERROR_FAILED,
                       fmt::format("an earlier boot ended inside its {}, and it is linked into the "
                                   "host, so it cannot be isolated",
                                   *phase == "run" ? "code" : *phase),
                       "boot again to try it again"}});
  }
  return make_local_module(plugin, catalog_);
}

} // namespace bulkhead
