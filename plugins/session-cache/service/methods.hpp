// The methods of the `sessions` service. Each function checks a call's arguments, or throws
// BH_ERROR_ARGUMENT, and says what must be done. The arguments must outlive the Action.
#pragma once

#include "session-cache/cache.hpp"
#include "session-cache/files/file_rules.hpp"

namespace bulkhead::sessions {

struct Action {
  std::function<Result<Value>(JobFiles&, Progress&)> work{}; // none: the reply is the details
  bool needs_load = false; // it waits until the first scan has ended
  bool needs_files = true;
  bool edits = false; // edits run one at a time
};

Action list_action(Cache& cache, View arguments);
Action get_action(Cache& cache, View arguments);
Action stats_action(Cache& cache, View arguments);
Action put_action(Cache& cache, View arguments);
Action delete_action(Cache& cache, View arguments);
Action prune_action(Cache& cache, View arguments);
Action restore_action(Cache& cache, View arguments);

} // namespace bulkhead::sessions
