// Starts a program as posix_spawn does: in a child that shares our memory, so that the cost does
// not depend on the host's size, while the calling thread waits for its exec.
//
// posix_spawn itself cannot attach the child to a tether. Doing that after it has returned would
// leave the child behind if the host is killed meanwhile. [a thread that blocks all signals]
#pragma once

#include <vector>

#include "os/posix/tether.hpp"

namespace bulkhead::os {

// The child may not allocate, so all that it needs is made first.
struct ExecPlan {
  struct Placement {
    int source; // -1 for the null device
    int target;
  };

  const char* program = nullptr;
  char* const* arguments = nullptr;
  char* const* environment = nullptr;
  const char* directory = nullptr;     // null to stay
  std::vector<Placement> placements{}; // carried out in order
  bool closes_the_rest = false;        // if there may be descriptors without close-on-exec
  bool leads_group = false;
  Tether tether = no_tether;
};

// Gives the child's id, or minus the errno of the step that failed. Its signals are at their
// defaults.
int start_program(const ExecPlan& plan);

} // namespace bulkhead::os
