// The part of a spawn that runs on the spawner's thread, in that thread's descriptor table.
#pragma once

#include "os/denials.hpp"
#include "os/posix/kernel.hpp"
#include "os/posix/tether.hpp"
#include "os/process.hpp"

namespace bulkhead::os {

// Descriptors of the calling thread's table, closed together.
struct ThreadDescriptors : Pinned {
  ~ThreadDescriptors() {
    for (const int number : numbers) {
      kernel_once(SYS_close, number);
    }
  }
  std::vector<int> numbers;
};

// What a launch was attempting when it failed, for `note_denial`, which this thread must not call.
struct FailedAccess {
  PathAccess access = PathAccess::spawn;
  std::string path;
  int code = 0;
};

// The descriptor table from which the child is started.
struct LaunchTable {
  bool is_clean = false; // else it is the process's, and may hold some without close-on-exec
  int null = -1;         // /dev/null, which no other child has; without it the child opens its own
};

// Starts the child, and gives its id. `passed` stand in for the command's NATIVE and STANDARD
// descriptors, in order. Our end of each stream goes to `ours`.
Result<int> launch(const Command& command, std::span<const int> passed, LaunchTable table,
                   Tether tether, ThreadDescriptors& ours, FailedAccess& failed);

} // namespace bulkhead::os
