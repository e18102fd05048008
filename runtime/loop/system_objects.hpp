// The objects of os/ that a runtime has one of. Each holds descriptors, so the poller and the
// spawner are made only when a plugin first needs them.
#pragma once

#include <memory>
#include <optional>

#include "loop/loop.hpp"
#include "os/census.hpp"
#include "os/poller.hpp"
#include "os/process.hpp"

namespace bulkhead {

class SystemObjects : Pinned {
public:
  explicit SystemObjects(Loop& loop) : loop_(loop) {}

  void open() { census_.emplace(); }
  void close();

  // [any thread, after `open`]
  [[nodiscard]] const os::Census& census() const { return census_.value(); }

  void count_after_fork() { census_->continue_after_fork(); }

  Result<os::Poller*> poller();
  Result<os::Spawner*> spawner();
  [[nodiscard]] bool has_spawner() const { return spawner_ != nullptr; }

  // How many descriptors the poller and the spawner hold.
  [[nodiscard]] std::uint32_t descriptors() const;

private:
  Loop& loop_;
  std::optional<os::Census> census_;
  std::unique_ptr<os::Poller> poller_;
  std::unique_ptr<os::Spawner> spawner_;
};

} // namespace bulkhead
