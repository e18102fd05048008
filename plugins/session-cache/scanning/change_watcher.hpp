// Follows what other processes do to the records and the store. For the loop thread.
//
// A watch names the records that change. A poll covers the store, and a scan from time to time
// covers what a watch cannot see: other machines, the targets of links, and the single file.
#pragma once

#include <set>

#include "session-cache/scanning/scan_scheduler.hpp"

namespace bulkhead::sessions {

class ChangeWatcher {
public:
  ChangeWatcher(Cache& cache, JobRunner& runner, Status& status, ScanScheduler& scheduler)
      : cache_(cache), runner_(runner), status_(status), scheduler_(scheduler),
        tasks_(cache.context) {}

  // Call it once, after the load. The watch begins a poll later, so a short command never pays for
  // it: ending one can take the kernel longer than a whole load from the index.
  void start() { tasks_.start(poll()); }

  // Gives up the watch's slot. A later poll makes a new watch if there is room.
  void drop_watch() { watch_ = {}; }

private:
  using Identity = std::pair<std::uint64_t, std::uint64_t>;

  Task<> poll();
  void after_poll(std::optional<Identity> directory);
  Task<> begin_watch(Identity directory);
  void changed(const bh_change& change);
  Task<> inspect_changed();

  Cache& cache_;
  JobRunner& runner_;
  Status& status_;
  ScanScheduler& scheduler_;

  bh::Resource watch_;
  bool watch_pending_ = false;
  Identity watched_;
  std::set<std::string, std::less<>> changed_;
  bool inspecting_ = false;
  bh::Tasks tasks_;
};

} // namespace bulkhead::sessions
