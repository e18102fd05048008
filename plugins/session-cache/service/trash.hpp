// Pruning, and its undoing. A record moves by one rename, so a kill leaves it whole in one place.
#pragma once

#include "session-cache/cache.hpp"
#include "session-cache/files/file_rules.hpp"

namespace bulkhead::sessions {

struct PruneRequest {
  bool dry_run = false;
  bool force = false; // also if the store is empty
};

// Why a store in this state must not be trusted to say which records are orphans, if so.
std::optional<Error> objection_to_pruning(const Settings& settings, const StoreListing& store,
                                          bool force);

// Each is the work of a job. `prune` moves orphans, and `prune_damaged` corrupt records.
// With no ids, `restore` brings back the whole trash.
Result<Value> prune(JobFiles& disk, Cache& cache, Progress& progress, PruneRequest request);
Result<Value> prune_damaged(JobFiles& disk, Cache& cache, Progress& progress, bool dry_run);
Result<Value> restore(JobFiles& disk, Cache& cache, Progress& progress,
                      std::vector<std::string> ids);

} // namespace bulkhead::sessions
