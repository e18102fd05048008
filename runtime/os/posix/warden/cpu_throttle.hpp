// Keeps a tree of processes to a share of the CPU, by stopping them for a while when they have used
// more. The warden does this, since a limit of the kernel's would need a control group of our own.
#pragma once

#include <cstdint>
#include <map>
#include <set>

#include "os/posix/warden/process_tree.hpp"

namespace bulkhead::os {

// For each process, the CPU time of all its threads.
using CpuTimes = std::map<pid_t, std::int64_t>;

class CpuThrottle {
public:
  // `percent` is of one core.
  explicit CpuThrottle(std::uint32_t percent);

  // Stops or continues the processes. False if they have kept running though they were stopped.
  [[nodiscard]] bool adjust(const std::vector<TreeMember>& tree, const CpuTimes& times);

  [[nodiscard]] bool has_stopped_them() const { return credit_ns_ < 0; }

private:
  std::int64_t newly_used_ns(const std::vector<TreeMember>& tree, const CpuTimes& times);

  std::int64_t percent_;
  CpuTimes times_;
  std::int64_t charged_ns_ = 0;
  std::int64_t adjusted_at_ns_;
  std::int64_t credit_ns_;
  std::int64_t used_while_stopped_ns_ = 0;
  std::set<pid_t> stopped_; // by us, and not by the plugin
};

std::int64_t read_clock_ns(clockid_t clock);

} // namespace bulkhead::os
