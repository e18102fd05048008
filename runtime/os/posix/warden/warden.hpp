// The warden is the parent of a plugin's process. It runs no plugin code, so it can be relied on:
// to hold the plugin to its limits, to be its sandbox's broker, and to clean up after it. Orphans
// become its children, whichever group or session they have moved to. In the end it ends the way
// that the plugin's process did.
#pragma once

#include "os/helper.hpp"

namespace bulkhead::os {

// Returns only in the new process, or with an error. The warden ends it, and all that it has
// started, when its own parent ends, when it gets SIGTERM, or when the socket `channel` is closed,
// unless that is negative. `sandbox` may be null. [while the process has one thread]
Result<void> fork_below_warden(const TreeLimits& limits, Sandbox* sandbox, int channel);

} // namespace bulkhead::os
