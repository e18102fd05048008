#pragma once

#include <atomic>
#include <functional>

#include "base/pinned.hpp"
#include "os/thread.hpp"

namespace bulkhead::os::broker {

// Gives each piece of work a thread, so that a slow one holds up no other. Nobody joins them: they
// end with the warden.
class BoundedThreads : Pinned {
public:
  BoundedThreads(const char* name, int most) : name_(name), free_(most) {}

  // False if there are too many already.
  bool start(std::function<void()> work) {
    if (free_.fetch_sub(1) > 0) {
      Result<std::thread> thread = start_thread(name_, [this, work = std::move(work)] {
        work();
        ++free_;
      });
      if (thread) {
        thread->detach();
        return true;
      }
    }
    ++free_;
    return false;
  }

private:
  const char* name_;
  std::atomic<int> free_;
};

} // namespace bulkhead::os::broker
