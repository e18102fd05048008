// The service's methods on single records, and its list. Each is the work of a job.
#pragma once

#include "session-cache/cache.hpp"
#include "session-cache/files/file_rules.hpp"

namespace bulkhead::sessions {

inline constexpr std::int64_t default_page_size = 100;
inline constexpr std::int64_t max_page_size = 1000;

struct PageRequest {
  std::string cursor; // empty for the first page
  std::size_t limit = default_page_size;
  bool with_orphans = false;
};

Value counts_value(const Counts& counts);

Result<Value> list_page(Cache& cache, const PageRequest& request);
Result<Value> get_record(JobFiles& disk, Cache& cache, const std::string& id);
Result<Value> put_record(JobFiles& disk, Cache& cache, Progress& progress, const std::string& id,
                         View record);
Result<Value> delete_record(JobFiles& disk, Cache& cache, Progress& progress,
                            const std::string& id);

// Tells the inventory of a file that this process has just written, moved or removed.
void notice_edit(JobFiles& disk, Cache& cache, std::span<const std::string> ids);

} // namespace bulkhead::sessions
