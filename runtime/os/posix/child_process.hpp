#pragma once

#include "os/posix/descriptor.hpp"
#include "os/process.hpp"

namespace bulkhead::os {

// Without a pidfd, it polls for the child's end. `tether` is kept for as long as the result.
std::unique_ptr<Process> watch_child(Scheduler& loop, int id, Descriptor pidfd, bool leads_group,
                                     std::shared_ptr<const void> tether);

} // namespace bulkhead::os
