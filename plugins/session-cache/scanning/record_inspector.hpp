// Looks at record files, and tells the inventory what it finds.
#pragma once

#include <deque>

#include "session-cache/cache.hpp"
#include "session-cache/files/file_rules.hpp"
#include "session-cache/scanning/record_parser.hpp"

namespace bulkhead::sessions {

struct Candidate {
  std::string_view name; // "<id>.json", with a NUL after it
  bh_file_type type = BH_FILE_UNKNOWN;
};

// Keeps its buffers from one batch to the next. For one job at a time.
class RecordInspector {
public:
  explicit RecordInspector(Cache& cache) : cache_(cache), parser_(cache.context, cache.settings) {}

  // `directory` is the open directory of the records, or BH_NO_HANDLE. With `expect_known`, a file
  // is read only if its version is new. Fails only for a shortage, and then records nothing of the
  // files that it could not read.
  Result<> inspect(JobFiles& disk, bh_handle directory, std::span<const Candidate> batch,
                   bool expect_known);

  // Reads one record, whatever is known of it. Its text stays in `json` until the next call. After
  // this, destroy the inspector within the same job: others may be waiting for their turn.
  Result<Reading> inspect_one(JobFiles& disk, std::string_view id);
  [[nodiscard]] std::string_view json() const { return json_; }

private:
  static constexpr std::size_t usual_buffer_bytes = std::size_t{64} * 1024;

  // `read` locks `large_turn` before it takes in a larger file than this.
  static constexpr std::size_t large_record_bytes = std::size_t{4} * 1024 * 1024;

  bh::JobPath place_of(bh_handle directory, std::string_view name);
  Result<Reading> read(JobFiles& disk, bh::JobPath place, bh_file_type type, std::int64_t now_ns,
                       std::unique_lock<std::mutex>& large_turn);
  void release_buffers();
  Result<Reading> explain(JobFiles& disk, bh::JobPath place, const Error& error);

  Cache& cache_;
  std::unique_lock<std::mutex> json_turn_{cache_.large_record, std::defer_lock}; // for `json_`
  RecordParser parser_;
  std::string buffer_ = std::string(usual_buffer_bytes, '\0');
  std::string_view json_;
  std::string path_;
  std::string reason_;
  std::vector<VersionCheck> checks_;
  std::deque<std::string> escaped_ids_; // of the checks whose file has its id unescaped
  std::vector<Finding> findings_;
  std::vector<std::string> texts_; // of the findings
};

} // namespace bulkhead::sessions
