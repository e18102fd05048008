// Holds all processes of a plugin to its limits on CPU and memory, by looking at them often while
// they run. While they sleep, so does the warden: the kernel sends it SIGIO when one of them has
// used the CPU again, or when the host has sent the plugin something.
#pragma once

#include <ctime>
#include <optional>

#include "base/pinned.hpp"
#include "os/helper.hpp"
#include "os/posix/warden/cpu_throttle.hpp"
#include "os/posix/warden/memory_gauge.hpp"
#include "sandbox/warden_note.hpp"

namespace bulkhead::os {

class TreeWatch : Pinned {
public:
  // `channel` is the socket from the host, or negative.
  TreeWatch(const TreeLimits& limits, int channel);
  ~TreeWatch() { wake(); }

  // Looks at them if it is time to. A note says why they must be ended.
  std::optional<WardenNote> check();

  // Until the next `check`.
  [[nodiscard]] int timeout_ms() const;

  // After SIGIO.
  void wake();

private:
  std::optional<WardenNote> survey();
  std::uint64_t end_instances_past_limit(const std::vector<TreeMember>& tree);
  void sleep();
  void look_again_in(std::int64_t ms);

  TreeLimits limits_;
  int channel_;
  std::optional<CpuThrottle> throttle_;
  MemoryGauge gauge_;
  std::map<pid_t, MemoryGauge> instance_gauges_;

  CpuTimes times_;
  std::vector<timer_t> alarms_;
  bool is_asleep_ = false;
  std::int64_t busy_interval_ms_;
  std::int64_t next_look_ns_ = 0;
};

} // namespace bulkhead::os
