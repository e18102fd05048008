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

// Starts the child, and gives its id. `passed` stand in for the command's NATIVE and STANDARD
// descriptors, in order. Our end of each stream goes to `ours`. Unless `table_is_clean`, the table
// is the process's, and may hold descriptors without close-on-exec.
Result<int> launch(const Command& command, std::span<const int> passed, bool table_is_clean,
                   Tether tether, ThreadDescriptors& ours, FailedAccess& failed);

} // namespace bulkhead::os
