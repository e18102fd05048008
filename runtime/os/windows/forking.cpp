#include "os/forking.hpp"

namespace bulkhead::os {

const bool can_fork_instances = false;

Result<InstanceStreams> InstanceStreams::make(Scheduler&) {
  return Error{BH_ERROR_UNSUPPORTED, "Windows has no fork"};
}

Result<std::unique_ptr<Forker>> Forker::create(Sandbox&) {
  return Error{BH_ERROR_UNSUPPORTED, "Windows has no fork"};
}

} // namespace bulkhead::os
