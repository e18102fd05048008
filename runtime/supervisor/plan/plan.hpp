// From manifests and config to a graph: who waits for whom, who is required, and who cannot run.
// It needs neither a loop nor a disk.
#pragma once

#include <span>
#include <vector>

#include "base/rare.hpp"
#include "budget/terms.hpp"
#include "supervisor/life/cause.hpp"
#include "supervisor/plan/candidate.hpp"

namespace bulkhead {

struct Edge {
  std::uint32_t to = 0;
  bool optional = false;
};

struct Planned {
  std::vector<Edge> needs; // without cycles
  bool required = false;   // itself, or through a plugin that needs it

  // For each need of a service with several providers, those providers. One of them must be up.
  // Each is among `needs` too, as an optional one.
  std::vector<std::vector<std::uint32_t>> alternatives;

  std::vector<ServiceClaim> claims; // those of its manifest's services that it may provide
  Rare<Cause> error;
  bool has_reserve = false;

  // While some manifests are unknown, a service that nobody provides is no error yet.
  bool lacks_service = false;
  bool lacks_optional_service = false;
};

struct Plan {
  std::vector<Planned> plugins;     // one for each candidate
  std::vector<std::uint32_t> order; // each after all that it needs
  std::uint32_t unreserved = 0;     // what is left of the budget
};

// In safe mode, those that are not required get no reserve.
Plan make_plan(std::span<const Candidate> candidates, std::span<const Provided> host_services,
               const BudgetTerms& terms, bool safe_mode = false);

} // namespace bulkhead
