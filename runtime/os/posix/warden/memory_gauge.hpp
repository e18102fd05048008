// Measures the memory that a tree of processes holds and that the system cannot take back:
// anonymous and shared pages, in RAM or in swap. Address space that is only reserved does not
// count.
#pragma once

#include <cstdint>

#include "os/posix/warden/process_tree.hpp"

namespace bulkhead::os {

class MemoryGauge {
public:
  // Up to `enough` the answer may be too high, since pages that processes share are costly to find.
  std::uint64_t bytes(const std::vector<TreeMember>& tree, std::uint64_t enough);

private:
  std::uint64_t shared_objects_bytes_ = 0;
  std::int64_t next_search_ns_ = 0;
};

} // namespace bulkhead::os
