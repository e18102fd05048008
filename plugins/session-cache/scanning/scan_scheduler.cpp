#include "session-cache/scanning/scan_scheduler.hpp"

#include <algorithm>

#include "session-cache/scanning/index.hpp"

namespace bulkhead::sessions {
namespace {

constexpr std::uint32_t retry_delay_ms = 50;
constexpr std::uint64_t tolerated_shortage_ms = 2000;
constexpr std::uint64_t index_period_ms = 60'000;

Result<bool> finished_unless_failed(const Result<>& result) {
  return result ? Result<bool>(true) : result.error();
}

} // namespace

void ScanScheduler::request() {
  requested_ = busy_;
  if (!busy_ && !stopping_) {
    busy_ = true;
    scanning_.start(scan());
  }
}

Task<> ScanScheduler::scan() {
  last_start_ms_ = runner_.now_ms();
  {
    RecordScan scan(cache_, single_file_read_);
    const bh::Resource progress =
        has_loaded() ? bh::Resource() : runner_.publish_progress("load", scan.progress);
    *co_await list_files_and_store(scan);
    *co_await inspect_files(scan);
    const JobRunner::Work conclude = [&](JobFiles&) {
      scan.conclude();
      return Result<>();
    };
    *co_await runner_.run(conclude, {.slots = 0});
    // A file that could not be read may be readable next time, at the same version.
    const auto& problem = scan.summary().trouble;
    const bool read = !problem || problem->validity == Validity::corrupt;
    single_file_read_ = read ? scan.single_file() : std::nullopt;
  }
  last_end_ms_ = runner_.now_ms();
  if (index_saved_ms_ == 0 || last_end_ms_ - index_saved_ms_ >= index_period_ms) {
    *co_await save_index();
  }
  ++scans_;
  become_idle();
  hooks_.scanned();
}

// Runs a step as a job until it has finished, however often it finds no descriptor.
Task<> ScanScheduler::run_to_end(Step step) {
  bool finished = false;
  const JobRunner::Work work = [&](JobFiles& disk) {
    finished = *step(disk);
    return Result<>();
  };
  while (!finished) {
    // A second slot is only for speed, so it is taken only if many are free.
    const JobOptions options{.slots = runner_.available_slots() >= 8 ? 2U : 1U};
    const Result<> result = co_await runner_.run(work, options);
    if (result.status() == BH_ERROR_QUOTA || result.status() == BH_ERROR_DESCRIPTORS) {
      note_shortage(result.error());
      *co_await cache_.context.sleep(retry_delay_ms);
    } else {
      result.check();
      short_since_ms_.reset();
      status_.set_shortage({});
    }
  }
}

void ScanScheduler::note_shortage(const Error& error) {
  if (error.status == BH_ERROR_QUOTA && runner_.has_running_job()) {
    return; // the plugin's other jobs hold the slots, and will free them
  }
  short_since_ms_ = short_since_ms_.value_or(runner_.now_ms());
  if (runner_.now_ms() - *short_since_ms_ >= tolerated_shortage_ms) {
    status_.set_shortage(error);
    hooks_.long_shortage(error);
  }
}

Result<> ScanScheduler::scan_store(JobFiles& disk) {
  if (store_.outdated(disk)) {
    const Ticket ticket = cache_.inventory.ticket();
    cache_.inventory.set_store(ticket, *store_.run(disk, cache_.settings.store));
  }
  return {};
}

// The store comes before any record, so that no list shows an orphan as a session.
Task<> ScanScheduler::list_files_and_store(RecordScan& scan) {
  std::vector<Task<>> steps;
  steps.push_back(
      run_to_end([&](JobFiles& disk) { return finished_unless_failed(scan.list_files(disk)); }));
  steps.push_back(run_to_end([this, &scan, first = !has_loaded()](JobFiles& disk) {
    if (first && cache_.settings.indexed) {
      read_index(disk, cache_.settings, cache_.inventory).check();
    }
    scan.expect_known(cache_.inventory.has_reusable_readings());
    return finished_unless_failed(scan_store(disk));
  }));
  return bh::Tasks::all(cache_.context, std::move(steps));
}

Task<> ScanScheduler::inspect_files(RecordScan& scan) {
  std::vector<Task<>> steps;
  if (scan.single_file()) {
    steps.push_back(run_to_end(
        [&](JobFiles& disk) { return finished_unless_failed(scan.read_single_file(disk)); }));
  }
  const std::size_t readers = std::min<std::size_t>(
      {scan.batches(), cache_.settings.threads, std::max(runner_.available_slots(), 1U)});
  for (std::size_t count = 0; count < readers; ++count) {
    steps.push_back(run_to_end([&scan, reader = std::make_shared<RecordScan::Reader>(cache_)](
                                   JobFiles& disk) { return scan.inspect_files(disk, *reader); }));
  }
  return bh::Tasks::all(cache_.context, std::move(steps));
}

Task<> ScanScheduler::save_index() {
  if (!cache_.settings.indexed || !status_.index_outdated() ||
      !status_.state().last_scan.complete) {
    co_return;
  }
  index_saved_ms_ = runner_.now_ms();
  const JobRunner::Work work = [this](JobFiles& disk) {
    return write_index(disk, cache_.settings, cache_.inventory);
  };
  const Result<> result = co_await runner_.run(work, {});
  // No answer depends on the index, so the plugin is not degraded without it.
  if (!result && !stopping_ && !std::exchange(index_failed_, true)) {
    cache_.context.add_event("index_not_written",
                             "the next boot will read every record: " + result.error().reason);
  }
}

void ScanScheduler::become_idle() {
  busy_ = false;
  if (requested_) {
    request();
  }
}

Task<> ScanScheduler::refresh_store() {
  busy_ = true;
  // After a shortage the store still counts as outdated, and the next poll tries again.
  const JobRunner::Work work = [this](JobFiles& disk) { return scan_store(disk); };
  static_cast<void>(co_await runner_.run(work, {}));
  become_idle();
}

Task<> ScanScheduler::stop() {
  stopping_ = true;
  scanning_.cancel_all();
  if (has_loaded() && !index_failed_) {
    *co_await save_index();
  }
}

} // namespace bulkhead::sessions
