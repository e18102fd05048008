// One helper of a pool: its template, or an instance.
//
// It is a Plugin with the pool's id, which the supervisor does not know. So it has a compartment of
// its own, and its locks, subscriptions and calls end with its process, as an isolated plugin's do.
#pragma once

#include "isolation/isolated_module.hpp"

namespace bulkhead {

class PoolMember : public Plugin, protected HelperObserver {
public:
  // Loads it, stops it and winds it up as that becomes due. True once it is gone for good.
  bool advance();

  // It is to stop, wherever it is.
  void dismiss() { is_dismissed_ = true; }
  [[nodiscard]] bool is_dismissed() const { return is_dismissed_; }

  // Null before its first load.
  [[nodiscard]] IsolatedModule* isolated() const { return static_cast<IsolatedModule*>(module()); }

  // Why it has gone, unless it was dismissed first.
  [[nodiscard]] const std::optional<Cause>& failure() const { return failure_; }

protected:
  // `review` is deferred on `queue` whenever it has changed.
  PoolMember(Plugin& pool, PluginConfig entry, RunQueue& pools_queue, Task& review);

  // For each attempt.
  virtual std::unique_ptr<IsolatedModule> make_module() = 0;

  void review_soon() { pools_queue_.push(review_); }

private:
  void changed(Stage before) override;

  RunQueue& pools_queue_;
  Task& review_;
  bool is_dismissed_ = false;
  std::optional<Cause> failure_;
};

} // namespace bulkhead
