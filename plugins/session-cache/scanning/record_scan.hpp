// One pass over every record, which leaves the inventory equal to the files. The first is the load.
//
// Each function is the work of a job. One that fails for a shortage can be called again.
#pragma once

#include "session-cache/scanning/record_inspector.hpp"

namespace bulkhead::sessions {

// The version of the single file, if it exists and the records' directory has no JSON file.
Result<std::optional<FileVersion>> counting_single_file(JobFiles& disk, const Settings& settings);

class RecordScan {
public:
  // One of the jobs that go through the files side by side.
  struct Reader {
    explicit Reader(Cache& cache) : inspector(cache) {}

    RecordInspector inspector;
    std::vector<Candidate> batch; // taken, and not inspected yet
  };

  // `single_file_read` is the version of the single file that the inventory holds already, if any.
  RecordScan(Cache& cache, std::optional<FileVersion> single_file_read)
      : cache_(cache), single_file_read_(single_file_read) {}

  Result<> list_files(JobFiles& disk);

  // Says that the inventory has readings from before. Without, a stat ahead of each read is wasted.
  void expect_known(bool known) { expect_known_ = known; }

  // Then either this, until it gives true for every reader...
  Result<bool> inspect_files(JobFiles& disk, Reader& reader);

  // ...or this, if `single_file` has a value.
  Result<> read_single_file(JobFiles& disk);

  void conclude();

  [[nodiscard]] std::size_t batches() const;
  [[nodiscard]] const std::optional<FileVersion>& single_file() const { return single_file_; }
  [[nodiscard]] const ScanSummary& summary() const { return summary_; }

  Progress progress;

private:
  struct Listed {
    std::uint64_t inode;
    std::uint64_t name_offset : 48;
    std::uint64_t name_size : 8;
    std::uint64_t type : 8;
  };

  bool take_batch(std::vector<Candidate>& batch);
  void note_trouble(const std::string& path, const Error& error);

  Cache& cache_;
  Ticket ticket_ = 0;
  ScanSummary summary_;
  bool expect_known_ = false;
  std::string names_; // each with a NUL after it
  std::vector<Listed> files_;
  std::atomic<std::size_t> next_ = 0;
  std::optional<FileVersion> single_file_;
  std::optional<FileVersion> single_file_read_;
};

} // namespace bulkhead::sessions
