// Runs the scans of the records, one at a time, and writes the index. For the loop thread.
#pragma once

#include "session-cache/job_runner.hpp"
#include "session-cache/scanning/record_scan.hpp"
#include "session-cache/scanning/store_scan.hpp"

namespace bulkhead::sessions {

class ScanScheduler {
public:
  struct Hooks {
    std::function<void()> scanned;                   // after each scan
    std::function<void(const Error&)> long_shortage; // no descriptor could be had for some seconds
  };

  ScanScheduler(Cache& cache, JobRunner& runner, Status& status, Hooks hooks)
      : cache_(cache), runner_(runner), status_(status), hooks_(std::move(hooks)),
        scanning_(cache.context) {}

  // Begins a scan now, or else after the present one.
  void request();

  // Scans the store alone, if it has changed. Call it only while `busy` is false.
  Task<> refresh_store();

  // Cancels the scan, begins no other, and writes the index if it is out of date.
  Task<> stop();

  [[nodiscard]] bool busy() const { return busy_; }
  [[nodiscard]] bool has_loaded() const { return scans_ != 0; }
  [[nodiscard]] std::uint64_t last_end_ms() const { return last_end_ms_; }
  [[nodiscard]] std::uint64_t last_duration_ms() const { return last_end_ms_ - last_start_ms_; }

private:
  // Gives whether it has finished.
  using Step = std::function<Result<bool>(JobFiles&)>;

  Task<> scan();
  Task<> list_files_and_store(RecordScan& scan);
  Task<> inspect_files(RecordScan& scan);
  Task<> save_index();
  void become_idle();

  Task<> run_to_end(Step step);
  void note_shortage(const Error& error);
  Result<> scan_store(JobFiles& disk);

  Cache& cache_;
  JobRunner& runner_;
  Status& status_;
  Hooks hooks_;

  StoreScan store_; // only jobs use it while `busy_` is set
  std::optional<FileVersion> single_file_read_;
  bool busy_ = false;
  bool requested_ = false;
  bool stopping_ = false;
  bool index_failed_ = false;
  std::uint64_t scans_ = 0;
  std::uint64_t last_start_ms_ = 0;
  std::uint64_t last_end_ms_ = 0;
  std::uint64_t index_saved_ms_ = 0;
  std::optional<std::uint64_t> short_since_ms_;
  bh::Tasks scanning_;
};

} // namespace bulkhead::sessions
