// What the supervisor needs of isolation/, which is a layer above it.
#pragma once

#include "supervisor/life/plugin.hpp"

namespace bulkhead {

// A helper takes this many in the host: its channel, its output and its process.
inline constexpr std::uint32_t descriptors_per_helper = 3;

// A pool has a helper for each instance, its template, and a spare.
inline std::uint32_t descriptors_for_helpers(const PluginSettings& settings) {
  return descriptors_per_helper * (settings.pool ? settings.pool.size() + 2 : 1);
}

// The code that a plugin ran when an upgrade began, after its file had been replaced.
struct KeptCode {
  std::string path;
  bh_file_info file;
  Slots slot;
  std::unique_ptr<os::CodeCopy> copy;

  // The library_identity of the file at `path` that this code runs in place of.
  std::string unproven_file{};

  // Why that file failed when a restart last tried it. Empty if only an upgrade has.
  std::string failure{};
};

class Isolator {
public:
  // For a plugin in Python: a path, or a name on the PATH.
  [[nodiscard]] virtual std::string interpreter_for(const PluginSettings& settings) const = 0;

  // The plugin's code runs in a helper process. Its compartment in this process acts for it. Unless
  // `code` is null, that is loaded in place of the plugin's file.
  virtual std::unique_ptr<Module> make_isolated_module(Plugin& plugin,
                                                       std::shared_ptr<const KeptCode> code) = 0;

  // The same with the instances of its `pool`.
  virtual std::unique_ptr<Module> make_pool_module(Plugin& plugin,
                                                   std::shared_ptr<const KeptCode> code) = 0;

  // What the helpers' descriptors in this process are charged to.
  [[nodiscard]] virtual Quota& helper_quota() const = 0;

protected:
  ~Isolator() = default;
};

} // namespace bulkhead
