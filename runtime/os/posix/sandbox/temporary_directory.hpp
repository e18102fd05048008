// A sandboxed plugin's TMPDIR. Its warden holds a lock on it, and removes it when the plugin has
// ended. One that is not locked was left by a warden that was killed.
#pragma once

#include <string>

#include "base/result.hpp"
#include "os/posix/descriptor.hpp"

namespace bulkhead::os {

struct PrivateDirectory {
  // `prefix` is a real path, to which it adds six letters.
  static Result<PrivateDirectory> make(const std::string& prefix);

  // Those that were made with this prefix, and are no longer in use.
  static void remove_abandoned(const std::string& prefix);

  // It follows no link, and minds no mode that the plugin has set.
  void remove() const;

  // The same for all that is in it. Gives whether it is as new afterwards.
  [[nodiscard]] bool clear() const;

  std::string path;
  Descriptor handle;
};

} // namespace bulkhead::os
