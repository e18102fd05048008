// Decides whose each service is. A manifest only asks to provide one.
//
// Calls carry secrets, so a service must not change hands because its provider is down. One whose
// manifest cannot be read keeps what it had before, what its entry names, and the service that is
// named like it. It needs neither a loop nor a disk.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "base/rare.hpp"
#include "supervisor/life/cause.hpp"
#include "supervisor/plan/candidate.hpp"

namespace bulkhead {

struct Ownership {
  std::vector<ServiceClaim> claims; // empty without a manifest
  Rare<Cause> refusal;              // of the first service that it may not provide
};

// One for each candidate.
std::vector<Ownership> assign_services(std::span<const Candidate> candidates,
                                       std::span<const Provided> host_services);

} // namespace bulkhead
