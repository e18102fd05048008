// The files that one job has open. Its slots were charged before it began, so the accounting here
// is a counter on the job's own thread.
#pragma once

#include <vector>

#include "base/pinned.hpp"
#include "os/file.hpp"

namespace bulkhead {

class Job;

class JobFiles : Pinned {
public:
  // A slot, for a call that opens and closes a file itself.
  class ScopedSlot : Pinned {
  public:
    // Throws BH_ERROR_QUOTA if the job has none left.
    explicit ScopedSlot(JobFiles& files);
    ~ScopedSlot() { --files_.in_use_; }

  private:
    JobFiles& files_;
  };

  JobFiles(const Job& job, std::uint32_t slots);

  Result<bh_handle> open(bh_handle directory, const char* path, std::uint32_t flags,
                         std::uint32_t mode);
  bool close(bh_handle handle);

  // Both throw BH_ERROR_STALE. The answer lasts until the next open or close.
  [[nodiscard]] const os::SystemFile& file(bh_handle handle) const;
  [[nodiscard]] os::FilePath path(bh_handle directory, const char* path) const;

private:
  struct Entry {
    bh_handle handle = BH_NO_HANDLE;
    os::SystemFile file;
  };

  [[nodiscard]] bool is_open(bh_handle handle) const;

  const Job& job_;
  std::uint32_t slots_;
  std::uint32_t in_use_ = 0;
  std::uint32_t generation_;
  std::vector<Entry> entries_;
  std::vector<std::uint32_t> free_;
};

} // namespace bulkhead
