#include "session-cache/job_runner.hpp"

namespace bulkhead::sessions {
namespace {

constexpr std::uint32_t progress_period_ms = 100;

Result<> attempt_work(const JobRunner::Work& work, bh::Job job) noexcept {
  try {
    JobFiles disk(job);
    return work(disk);
  } catch (...) {
    return bh::current_error();
  }
}

} // namespace

Task<> JobRunner::run(const Work& work, JobOptions options) {
  // A job that fails or is cancelled may have changed the inventory all the same.
  std::optional<InventoryUpdate> update;
  cache_.urgent_jobs += options.urgent ? 1 : 0;
  const bh::ScopeExit after_job(cache_.context, [&] {
    cache_.urgent_jobs -= options.urgent ? 1 : 0;
    if (update) {
      status_.apply_update(std::move(*update));
    }
  });
  const auto on_thread = [&](bh::Job job) {
    ++running_;
    Result<> result = attempt_work(work, job);
    --running_;
    update = cache_.inventory.take_update();
    return result;
  };
  *co_await bh::Jobs(cache_.context).run(on_thread, {options.slots, options.wait_ms});
}

bh::Resource JobRunner::publish_progress(std::string name, const Progress& progress) const {
  return cache_.context.every(progress_period_ms, [this, name = std::move(name), &progress] {
    status_.announce(name, progress);
  });
}

} // namespace bulkhead::sessions
