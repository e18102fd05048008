// Names the plugin that keeps the loop busy with short callbacks, which the watchdog does not see.
// The others still get their turns, but the host has no time to spare.
#pragma once

#include "compartment/compartment.hpp"

namespace bulkhead {

class SaturationMonitor final : Loop::TimeObserver, Pinned {
public:
  explicit SaturationMonitor(SharedParts& shared) : shared_(shared) {}
  ~SaturationMonitor() { watch(BH_FOREVER); }

  // Looks at the loop in periods of this length. BH_FOREVER turns it off.
  void watch(std::uint32_t period_ms);

private:
  void time_used(SenderId owner, SenderId sender, std::uint64_t elapsed_ns,
                 std::uint64_t now_ns) override;
  void add_use(Compartment& owner, SenderId sender, std::uint64_t elapsed_ns);
  void end_period(std::uint64_t length_ns);

  SharedParts& shared_;
  std::uint64_t period_ns_ = 0;
  std::uint64_t began_ns_ = 0;
  std::uint64_t busy_ns_ = 0;
  SenderId busiest_ = no_sender;
  std::uint64_t busiest_ns_ = 0;
  SenderId named_ = no_sender; // it is not named again until the loop has had time to spare
};

} // namespace bulkhead
