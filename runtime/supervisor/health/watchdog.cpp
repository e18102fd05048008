#include "supervisor/health/watchdog.hpp"

#include "os/thread.hpp"
#include "text/quantities.hpp"

namespace bulkhead {
namespace {

// The watchdog counts its checks and reads no clock, so a process that was suspended blames nobody.
constexpr std::uint32_t checks_per_limit = 4;

} // namespace

void Watchdog::watch(std::uint32_t limit_ms) {
  end();
  limit_ms_ = limit_ms;
  if (limit_ms == BH_FOREVER) {
    return;
  }
  if (auto thread = os::start_thread("bulkhead-watch", [this] { run(); })) {
    thread_ = std::move(*thread);
  } else {
    shared_.log.write(BH_LOG_WARNING, "", "there is no watchdog: " + thread.error().reason);
  }
}

void Watchdog::end() {
  if (thread_.joinable()) {
    {
      const std::lock_guard lock(mutex_);
      limit_ms_ = BH_FOREVER;
    }
    changed_.notify_one();
    thread_.join();
  }
}

void Watchdog::run() {
  std::unique_lock lock(mutex_);
  const std::chrono::milliseconds interval(std::max(limit_ms_ / checks_per_limit, 1U));
  std::uint64_t callback = 0;
  std::uint32_t checks = 0;
  while (!changed_.wait_for(lock, interval, [this] { return limit_ms_ == BH_FOREVER; })) {
    const Compartment* const running = shared_.callbacks.running();
    const bool same =
        std::exchange(callback, shared_.callbacks.begun()) == shared_.callbacks.begun();
    checks = running != nullptr && same ? checks + 1 : 0;
    try {
      if (checks == checks_per_limit) {
        report_blocked_loop(*running, limit_ms_);
      }
    } catch (const std::bad_alloc&) {
      // The host must not end because a warning could not be made.
    }
  }
}

void Watchdog::report_blocked_loop(const Compartment& culprit, std::uint32_t limit_ms) {
  const Error error{BH_ERROR_TIMEOUT,
                    "one callback of " + culprit.id() + " has kept the loop for more than " +
                        duration_text(limit_ms) + ", and nothing else can run meanwhile",
                    "give it `isolation: process`, or have its author move that work to a job"};
  shared_.log.write(BH_LOG_ERROR, "", error.reason);
  blocked_(culprit.id(), error);
  shared_.loop.post([this, id = culprit.id(), number = culprit.number(), limit_ms] {
    shared_.journal.add(BH_LOG_WARNING, "loop_blocked", id,
                        "the loop runs again, after one callback had kept it for more than " +
                            duration_text(limit_ms));
    if (const Compartment* const named = shared_.find_compartment(number);
        named != nullptr && !named->is_host()) {
      named->observer()->harm_detected("kept the loop for more than " + duration_text(limit_ms));
    }
  });
}

} // namespace bulkhead
