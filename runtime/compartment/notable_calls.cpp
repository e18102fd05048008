#include "compartment/notable_calls.hpp"

namespace bulkhead {

// Each list takes all its room at once, so that later calls allocate nothing.
void NotableCalls::keep(CallRecord record, const Result<void>& outcome, bool has_failed) {
  record.status = outcome.status();
  if (record.status == BH_ERROR_CRASHED || record.status == BH_ERROR_HUNG) {
    record.reason = outcome.error().reason;
  }
  if (has_failed) {
    failed_.reserve(most_failed + 1);
    failed_.insert(failed_.begin(), record);
    failed_.resize(std::min(failed_.size(), most_failed));
  }
  if (record.elapsed_ns() >= least_slow_ns_) {
    slowest_.reserve(most_slow + 1);
    const auto place = std::ranges::upper_bound(slowest_, record.elapsed_ns(), std::greater(),
                                                &CallRecord::elapsed_ns);
    slowest_.insert(place, std::move(record));
    slowest_.resize(std::min(slowest_.size(), most_slow));
    least_slow_ns_ = slowest_.size() == most_slow ? slowest_.back().elapsed_ns() + 1 : 0;
  }
}

} // namespace bulkhead
