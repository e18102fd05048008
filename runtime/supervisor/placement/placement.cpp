#include "supervisor/placement/placement.hpp"

#include <fmt/format.h>

#include "os/file.hpp"
#include "supervisor/placement/crash_guard.hpp"

namespace bulkhead {
namespace {

// Stands in for a plugin that may not run this time.
class WithheldModule final : public Module {
public:
  WithheldModule(Plugin& plugin, Cause cause) : plugin_(plugin), cause_(std::move(cause)) {}

  void load() override { plugin_.fail(cause_); }
  Result<void*> create(const Manifest&) override { return cause_.error; }
  void end() override {}

private:
  Plugin& plugin_;
  Cause cause_;
};

bool only_here(const Catalog& catalog, const PluginSettings& settings) {
  return settings.path.empty() && catalog.is_hosts_own(settings.use);
}

Result<void> check_isolation_of(const Catalog& catalog, const PluginConfig& plugin) {
  const auto& [id, settings, policy] = plugin;
  if (!(settings.isolated || settings.isolates_on_evidence) || !only_here(catalog, settings) ||
      settings.held_back) {
    return {};
  }
  return Error{BH_ERROR_CONFIG,
               fmt::format("{}{}{} has `isolation: {}`, but `{}` is linked into the host, "
                           "so a helper cannot load it",
                           policy.place, policy.place.empty() ? "" : ": ", id,
                           settings.isolated ? "process" : "auto", settings.use),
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
    plugin.settings.held_back = {possible.error().reason, possible.error().fix};
  }
}

void Placement::record_move(PluginNode& plugin, std::string_view what) {
  plugin.moved_because = what;
  moved_.add(plugin, what);
  plugin.journal().add(
      BH_LOG_WARNING, "moved_to_helper", plugin.id(),
      fmt::format("it {}, so it runs isolated until its library has changed", what));
}

void Placement::decide_quarantine(PluginNode& plugin) {
  const std::optional<std::string> phase = plugin.parts().crash_guard.suspicion(plugin);
  if (plugin.settings().isolates_on_evidence) {
    if (plugin.moved_because.empty()) {
      plugin.moved_because = moved_.reason_for(plugin);
    }
    if (plugin.moved_because.empty() && phase) {
      record_move(plugin, "ended an earlier boot");
    }
    plugin.quarantined = false;
    return;
  }
  const bool suspected =
      phase && !plugin.settings().isolated && !only_here(catalog_, plugin.settings());
  if (!std::exchange(plugin.quarantined, suspected) && suspected) {
    plugin.journal().add(BH_LOG_WARNING, "quarantined", plugin.id(),
                         fmt::format("an earlier boot ended inside its {}, so it runs isolated "
                                     "until it has run cleanly or its library has changed",
                                     *phase == "run" ? "code" : *phase));
  }
}

bool Placement::find_known_manifest(PluginNode& plugin) {
  const PluginSettings& settings = plugin.settings();
  if (settings.held_back) {
    return false;
  }
  if (settings.path.empty()) {
    const Result<SharedManifest> bundled = catalog_.find(settings.use);
    return bundled && plugin.adopt_manifest(*bundled);
  }
  const Result<bh_file_info> file = os::stat_path({nullptr, settings.path.c_str()});
  std::optional<Manifest> cached = file ? manifests.find(*file) : std::nullopt;
  if (!cached || !plugin.adopt_manifest(share(*std::move(cached)))) {
    return false;
  }
  plugin.library_file = *file;
  return true;
}

std::unique_ptr<Module> Placement::make_module(PluginNode& plugin, bool dry_run) {
  if (std::unique_ptr<Module> kept = plugin.upgrade ? plugin.upgrade->take_module() : nullptr) {
    return kept;
  }
  plugin.only_reads_manifest = plugin.needs_only_manifest();
  if (const std::optional<HeldBack>& held = plugin.settings().held_back) {
    return std::make_unique<WithheldModule>(plugin,
                                            Cause{CauseCode::config_invalid,
                                                  CausePhase::config,
                                                  {BH_ERROR_CONFIG, held->reason, held->fix}});
  }
  const bool is_in_helper = plugin.isolated() || plugin.only_reads_manifest;
  CrashGuard& crash_guard = plugin.parts().crash_guard;
  if (const auto phase = is_in_helper ? std::nullopt : crash_guard.suspicion(plugin)) {
    // It cannot be isolated. Leaving it out once lets the host come up and be mended.
    crash_guard.clear_suspicion(plugin.id());
    return std::make_unique<WithheldModule>(
        plugin, Cause{CauseCode::crashed_last_boot,
                      CausePhase::load,
                      {BH_ERROR_FAILED,
                       fmt::format("an earlier boot ended inside its {}, and it is linked into the "
                                   "host, so it cannot be isolated",
                                   *phase == "run" ? "code" : *phase),
                       "boot again to try it again"}});
  }
  if (is_in_helper || (dry_run && !plugin.settings().path.empty())) {
    plugin.sandbox.dry_run = dry_run;
    return isolator_.make_isolated_module(plugin);
  }
  return make_local_module(plugin, catalog_);
}

Result<SharedManifest> Placement::peek_manifest(const PluginSettings& settings) const {
  if (settings.path.empty()) {
    return catalog_.find(settings.use);
  }
  const Result<bh_file_info> found = os::stat_path({nullptr, settings.path.c_str()});
  return found ? Result<SharedManifest>(SharedManifest()) : found.error();
}

} // namespace bulkhead
