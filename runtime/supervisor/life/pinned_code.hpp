// Loads the code of an entry that has a `sha256`. The file is read once, and the bytes that were
// checked are the ones that run.
#pragma once

#include <unordered_map>

#include "config/config.hpp"
#include "os/frozen_file.hpp"

namespace bulkhead {

// `file` is the entry's path, or a copy of what that once had. Fails unless it has the digest.
Result<std::unique_ptr<os::FrozenFile>> open_pinned(const PluginSettings& settings,
                                                    const std::string& file);

// A library stays loaded for good, so a restart must not load one more copy.
class PinnedLibraries {
public:
  Result<void*> load_function(const PluginSettings& settings, const std::string& file,
                              const char* name);

private:
  std::unordered_map<std::string, void*> by_digest_and_path_;
};

} // namespace bulkhead
