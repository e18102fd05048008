// How a pool's template makes its instances. Only a sandbox on Linux has one that does.
#pragma once

#include <array>
#include <memory>
#include <optional>

#include "os/channel.hpp"
#include "os/file.hpp"
#include "os/sandbox.hpp"

#include <bulkhead/ext/spawn.h>

namespace bulkhead::os {

// Whether this system has templates that fork at all.
extern const bool can_fork_instances;

// What the host makes for each instance: its output, and its doorbell.
struct InstanceStreams {
  std::vector<std::unique_ptr<Channel>> hosts_ends;
  std::array<SystemFile, 2> instances_ends;

  static Result<InstanceStreams> make(Scheduler& loop);
};

// In the template, which has one thread and runs no loop.
class Forker : Pinned {
public:
  // Fails, and says why, if the library has left anything behind that instances would share or
  // lack.
  static Result<std::unique_ptr<Forker>> create(Sandbox& sandbox);
  virtual ~Forker() = default;

  // Gives the new process's id, and 0 in that process. It has these streams in place of the
  // template's, a TMPDIR of its own, and no way to the template or to another instance. All that it
  // may do with this object is to destroy it.
  virtual Result<std::uint32_t> fork(std::span<SystemFile> streams) = 0;

  // Until a child has ended, or the doorbell has rung. Gives whether it has.
  virtual bool wait() = 0;

  struct Ended {
    std::uint32_t process;
    bh_exit exit;
  };
  virtual std::optional<Ended> collect() = 0;

  // Only until it has been collected.
  virtual void kill(std::uint32_t process) = 0;
  virtual void interrupt_for_backtrace(std::uint32_t process) = 0;

protected:
  Forker() = default;
};

} // namespace bulkhead::os
