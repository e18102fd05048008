// Decides where a plugin's code runs: in this process, or in a helper.
#pragma once

#include "supervisor/manifest/manifest_cache.hpp"
#include "supervisor/placement/moved_plugins.hpp"
#include "supervisor/plugin_node.hpp"

namespace bulkhead {

// What the supervisor needs of isolation/, which is a layer above it.
class Isolator {
public:
  // The plugin's code runs in a helper process. Its compartment in this process acts for it.
  virtual std::unique_ptr<Module> make_isolated_module(Plugin& plugin) = 0;

  // What the helpers' descriptors in this process are charged to.
  [[nodiscard]] virtual Quota& helper_quota() const = 0;

protected:
  ~Isolator() = default;
};

// A helper takes this many in the host: its channel, its output and its process.
inline constexpr std::uint32_t descriptors_per_helper = 3;

// Refuses a config that isolates a plugin which only this process has.
Result<void> check_isolation(const Catalog& catalog, const std::vector<PluginConfig>& plugins);

// The same for an entry that must not refuse the whole config.
void hold_back_if_not_isolable(const Catalog& catalog, PluginConfig& plugin);

class Placement {
public:
  Placement(const Catalog& catalog, Isolator& isolator) : catalog_(catalog), isolator_(isolator) {}

  // Before each load: whether it has to be isolated, since it has done harm before.
  void decide_quarantine(PluginNode& plugin);

  // For `isolation: auto`. From its next load on, it runs in a helper.
  void record_move(PluginNode& plugin, std::string_view what);

  void use_home(const std::string& home) {
    manifests.use_home(home);
    moved_.use_home(home);
  }

  [[nodiscard]] Quota& helper_quota() const { return isolator_.helper_quota(); }

  // For an isolated plugin that awaits its first call: whether it now has its manifest, with no
  // helper.
  bool find_known_manifest(PluginNode& plugin);

  // Where its config says. It is a helper too if the plugin crashed an earlier boot or is on
  // probation, and for any library in a dry run.
  [[nodiscard]] std::unique_ptr<Module> make_module(PluginNode& plugin, bool dry_run);

  [[nodiscard]] Isolator& isolator() const { return isolator_; }

  ManifestCache manifests;

  // A manifest, or null if it cannot be had without running the plugin's code.
  [[nodiscard]] Result<SharedManifest> peek_manifest(const PluginSettings& settings) const;

private:
  const Catalog& catalog_;
  Isolator& isolator_;
  MovedPlugins moved_;
};

} // namespace bulkhead
