// Opening a file by a path that must not lead through certain links. Each is as openat,
// close-on-exec.
//
// openat2 does that in one call. systemd's DynamicUser takes it away, and so does our own sandbox,
// so each also has a way without it. They make raw system calls, so any thread may use them.
#pragma once

#include <string>

namespace bulkhead::os {

// `path` is absolute, and has no `..`.
long open_without_links(const std::string& path, int flags, unsigned mode = 0);

// Magic links are those in /proc that lead to an open file, and not to a path.
long open_without_magic_links(int start, const std::string& path, int flags, unsigned mode);

} // namespace bulkhead::os
