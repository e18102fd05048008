// Names the plugin that blocks the loop. It cannot free the loop: only isolation can.
#pragma once

#include <condition_variable>
#include <thread>

#include "compartment/compartment.hpp"

namespace bulkhead {

class Watchdog : Pinned {
public:
  // Hears of each blocked loop, while it is blocked. [the watchdog's thread]
  using Blocked = std::function<void(const std::string& culprit, const Error& error)>;

  Watchdog(SharedParts& shared, Blocked blocked) : shared_(shared), blocked_(std::move(blocked)) {}
  ~Watchdog() { end(); }

  // Starts it, or changes how long one callback may take. BH_FOREVER turns it off.
  void watch(std::uint32_t limit_ms);
  void end();

private:
  void run();
  void report_blocked_loop(const Compartment& culprit, std::uint32_t limit_ms);

  SharedParts& shared_;
  Blocked blocked_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::uint32_t limit_ms_ = BH_FOREVER;
  std::thread thread_;
};

} // namespace bulkhead
