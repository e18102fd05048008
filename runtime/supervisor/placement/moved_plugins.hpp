// Remembers across boots which plugins with `isolation: auto` have been moved to a helper.
//
// Each has a file in <home>/.bulkhead/isolated/, with one JSON map: `plugin`, `library` and
// `reason`. A file that cannot be read or written only means that the plugin gets another chance.
#pragma once

#include "supervisor/life/plugin.hpp"

namespace bulkhead {

class MovedPlugins : Pinned {
public:
  // Without this, nothing is remembered.
  void use_home(const std::string& home) { directory_ = home + "/.bulkhead/isolated"; }

  void add(const Plugin& plugin, std::string_view reason) const;

  // Empty unless it was moved, with the library that it has now.
  [[nodiscard]] std::string reason_for(const Plugin& plugin) const;

private:
  [[nodiscard]] std::string path_of(const Plugin& plugin) const;

  std::string directory_;
};

} // namespace bulkhead
