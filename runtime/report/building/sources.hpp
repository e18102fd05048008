// What a report is made from.
#pragma once

#include <bulkhead/host.h>

#include <atomic>

#include "supervisor/supervisor.hpp"

namespace bulkhead {

// How the runtime as a whole is doing. Runtime writes it.
struct RuntimeStatus {
  std::atomic<bh_phase> phase = BH_PHASE_CREATED;     // [any thread]
  std::atomic<bh_outcome> outcome = BH_OUTCOME_READY; // [any thread]
  std::optional<Cause> cause;                         // of a failure that is no plugin's
  std::vector<ConfigWarning> config_warnings;
  Value previous_death;
  bool has_control = false;       // so `bulkhead ctl` can change its plugins
  std::int64_t created_at_ms = 0; // since 1970
  std::uint64_t began_ns = 0;
  std::uint64_t booted_ns = 0; // 0 for not yet
};

struct ReportSources {
  const RuntimeStatus& status;
  const SharedParts& shared;
  const Supervisor& supervisor;
  const Compartment& host;
};

} // namespace bulkhead
