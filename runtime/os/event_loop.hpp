// A libuv loop that cannot abort the host's process, and the ways to wake it.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "base/pinned.hpp"
#include "base/result.hpp"

struct uv_loop_s;

namespace bulkhead::os {

// How many descriptors the first `open_for_polling` opens.
extern const std::uint32_t descriptors_for_polling;

class EventLoop : Pinned {
public:
  // Fails, where libuv would abort, if too few descriptors are free.
  // Before `create`: makes sure that libuv has what it would abort without.
  static Result<void> prepare_process();

  static Result<std::unique_ptr<EventLoop>> create();
  virtual ~EventLoop() = default;

  virtual uv_loop_s* native() = 0;

  // Makes the present or the next wait return. [any thread, or a signal handler]
  virtual void wake() = 0;

  // What `wake` writes to, for a thread with a table of its own to keep. -1 if there is none.
  [[nodiscard]] virtual int wake_descriptor() const = 0;

  // Calls `ready` from another thread whenever the loop has something to do, at most once between
  // two calls of `rearm`.
  virtual Result<void> watch(std::function<void()> ready) = 0;
  virtual void rearm() = 0;

  // A descriptor that is readable while the loop has something to do, or its alarm has gone off.
  // On Windows it is a handle that is signalled. Call it between two runs of the loop.
  virtual Result<int> open_for_polling() = 0;

  // Only after `open_for_polling`. It replaces the alarm before it, and BH_FOREVER sets none.
  virtual void set_alarm(std::uint32_t delay_ms) = 0;

protected:
  EventLoop() = default;
};

} // namespace bulkhead::os
