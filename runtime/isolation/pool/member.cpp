#include "isolation/pool/member.hpp"

namespace bulkhead {

PoolMember::PoolMember(Plugin& pool, PluginConfig entry, RunQueue& pools_queue, Task& review)
    : Plugin(pool, std::move(entry)), pools_queue_(pools_queue), review_(review) {
  shared().budget.ledger.set_quota(quota, 0, pool.quota.limit()); // for the files that it lends
}

bool PoolMember::advance() {
  if (stage() == Stage::failed && !is_dismissed_) {
    failure_ = cause().copy();
    return true;
  }
  if (is_dismissed_ || stage() == Stage::failing) {
    if (stage() != Stage::draining) {
      stop();
    }
  } else if (stage() == Stage::unloaded) {
    load(make_module());
  }
  return is_dismissed_ && is_unloaded(stage());
}

void PoolMember::changed(Stage) {
  review_soon();
}

} // namespace bulkhead
