// Decides when the report is worth storing again. If there is no memory to build one, the stored
// report stays as it is.
#pragma once

#include <functional>
#include <mutex>
#include <vector>

#include "report/building/sources.hpp"

namespace bulkhead {

class Publisher : Pinned {
public:
  Publisher(const ReportSources& sources, TimerQueue& timers);

  // Where reports go. While it is empty, none is built. `last` is true once, for the final one.
  std::function<void(const Value& report, bool last)> store;

  // Called every two seconds in which there is no new report.
  std::function<void()> repair;

  // From now on a change of usage is stored within two seconds too.
  void follow_usage();

  // Soon, together with whatever else changes meanwhile.
  void changed();
  void publish_now();

  // A shutdown that was asked for tells a reader nothing. The final report keeps the plugins as
  // they are at this call, and takes only the events from later.
  void freeze();
  void publish_last();

  // Stores the latest report again, with the plugins' present states and with the culprit named.
  // [the watchdog's thread]
  void publish_blocked(const std::string& culprit, const Error& error);

private:
  void check_usage();
  [[nodiscard]] std::uint64_t usage_now() const;

  const ReportSources& sources_;
  Timer delay_;
  Timer usage_check_;
  std::uint64_t published_usage_ = 0;
  std::uint32_t quiet_checks_ = 0;
  std::uint32_t delay_ms_;
  Value frozen_;

  std::mutex mutex_; // for these two, and for calls of `store`
  Value latest_;
  std::vector<PluginNode::SharedState> latest_states_;
};

} // namespace bulkhead
