#pragma once

#include <bulkhead/bulkhead.hpp>

#include <memory>

#include "system/console.hpp"

namespace bulkhead::cli {

// While it exists, SIGINT and SIGTERM stop the host in order. A second one ends the process, and so
// does the first if the shutdown then stands still. SIGHUP runs `reload` on the loop, or else stops
// too. A plugin that installs handlers for these signals does not keep them.
class Signals {
public:
  // `stopping` is called before the host is asked to stop, on another thread.
  explicit Signals(const bh::Host& host, std::function<void()> reload = {},
                   std::function<void()> stopping = {});
  ~Signals();

  [[nodiscard]] bool stopped() const;

  // Lets a shutdown stand still for as long as the longest `stop_timeout` in the report.
  void allow_stop_timeouts(bh::View report) const;

  // Takes the signals back now. Otherwise that happens within a quarter of a second.
  void reclaim() const;

private:
  struct Shared;

  void receive(os::Signal signal);
  void report_taken(std::function<std::string()> describe) const;

  const bh::Host& host_;
  std::function<void()> stopping_;
  std::shared_ptr<Shared> shared_;
  std::unique_ptr<os::SignalListener> listener_;
};

} // namespace bulkhead::cli
