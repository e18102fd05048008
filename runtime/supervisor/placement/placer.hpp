// Decides where a plugin's code runs, and makes the module that loads it there.
#pragma once

#include "supervisor/placement/isolator.hpp"
#include "supervisor/placement/moved_plugins.hpp"

namespace bulkhead {

class PluginNode;

// Refuses a config that isolates a plugin which only this process has.
Result<void> check_isolation(const Catalog& catalog, const std::vector<PluginConfig>& plugins);

// The same for an entry that must not refuse the whole config.
void hold_back_if_not_isolable(const Catalog& catalog, PluginConfig& plugin);

class Placer {
public:
  Placer(const Catalog& catalog, Isolator& isolator) : catalog_(catalog), isolator_(isolator) {}

  void use_home(const std::string& home) { moved_.use_home(home); }

  // From its entry, and from the harm that it has done in this boot or an earlier one.
  void place(PluginNode& plugin);

  // For `isolation: auto`. From its next load on, it runs in a helper.
  void record_harm(PluginNode& plugin, std::string_view what);

  [[nodiscard]] std::unique_ptr<Module> make_module(PluginNode& plugin);

private:
  const Catalog& catalog_;
  Isolator& isolator_;
  MovedPlugins moved_;
};

} // namespace bulkhead
