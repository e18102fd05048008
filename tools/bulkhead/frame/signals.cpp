#include "signals.hpp"

#include <bulkhead/cpp/report_view.hpp>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <thread>

#include "command.hpp"
#include "output.hpp"
#include "system/exit_guard.hpp"
#include "text/quantities.hpp"

namespace bulkhead::cli {
namespace {

constexpr std::uint32_t least_standstill_ms = 5000;

// So that a deadline of the runtime's, which ends in order, comes first.
constexpr std::uint32_t standstill_margin_ms = 1000;

constexpr std::uint32_t standstill_check_ms = 100;

[[noreturn]] void end_process_now(const bh::Error& why) {
  // On another thread, since a write to a full stderr may never return.
  const auto said = std::make_shared<std::atomic<bool>>(false);
  try {
    std::thread([why, said] {
      print_error(why);
      flush_log();
      *said = true;
    }).detach();
    for (int waited_ms = 0; waited_ms < 500 && !*said; waited_ms += 10) {
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
  } catch (const std::exception&) {
    // It ends without a word.
  }
  os::end_process(exit_failed);
}

} // namespace

// What posts and the thread of `end_after_standstill` use, which may outlive the Signals.
struct Signals::Shared {
  Shared(const bh::Host& host, std::function<void()> on_reload)
      : poster(host.context()), reload(std::move(on_reload)) {}

  // While the loop turns, the runtime's own deadlines bound the shutdown. This covers the rest, up
  // to the end of the process: a callback, a library's destructor or a write that never returns. It
  // counts its checks and reads no clock, so a process that was suspended loses no time.
  [[noreturn]] static void end_after_standstill(const std::shared_ptr<Shared>& shared) {
    std::uint64_t still_ms = 0;
    while (still_ms < std::uint64_t{shared->standstill_ms} + standstill_margin_ms) {
      if (still_ms == 0) {
        try {
          static_cast<void>(shared->poster.post([shared] { shared->progressed = true; }));
        } catch (const std::bad_alloc&) {
          // It counts as a loop that does not answer.
        }
      }
      std::this_thread::sleep_for(std::chrono::milliseconds(standstill_check_ms));
      still_ms = shared->progressed.exchange(false) ? 0 : still_ms + standstill_check_ms;
    }
    end_process_now({BH_ERROR_TIMEOUT,
                     "the shutdown has stood still for more than " +
                         duration_text(shared->standstill_ms) + ", so the process ends without it",
                     "if a plugin blocks the loop, `bulkhead report` has its name"});
  }

  const bh::Poster poster;
  std::function<void()> reload; // [loop thread]
  const bool reloads = static_cast<bool>(reload);
  std::atomic<bool> stopped = false;
  std::atomic<bool> progressed = false;
  std::atomic<std::uint32_t> standstill_ms = least_standstill_ms;
};

Signals::Signals(const bh::Host& host, std::function<void()> reload, std::function<void()> stopping)
    : host_(host), stopping_(std::move(stopping)),
      shared_(std::make_shared<Shared>(host, std::move(reload))),
      listener_(std::make_unique<os::SignalListener>(
          [this](os::Signal signal) { receive(signal); },
          [this](std::function<std::string()> describe) { report_taken(std::move(describe)); })) {}

Signals::~Signals() {
  listener_.reset();
  shared_->reload = nullptr;
  shared_->progressed = true;
}

bool Signals::stopped() const {
  return shared_->stopped;
}

void Signals::allow_stop_timeouts(bh::View report) const {
  std::uint32_t longest_ms = least_standstill_ms;
  for (const bh::PluginView plugin : bh::ReportView(report).plugins()) {
    // An isolated plugin's `stop` does not run on this loop.
    if (!plugin.is_isolated()) {
      const std::string_view timeout = plugin.settings()["stop_timeout"].string();
      longest_ms = std::max(longest_ms, parse_duration(timeout).value_or(0));
    }
  }
  shared_->standstill_ms = longest_ms;
}

void Signals::reclaim() const {
  listener_->reclaim();
}

void Signals::receive(os::Signal signal) {
  if (signal == os::Signal::reload && shared_->reloads) {
    static_cast<void>(shared_->poster.post([shared = shared_] {
      if (shared->reload) {
        shared->reload();
      }
    }));
    return;
  }
  if (shared_->stopped.exchange(true)) {
    end_process_now({BH_ERROR_CANCELLED, "ended by a second signal, before the shutdown was over"});
  }
  if (stopping_) {
    stopping_();
  }
  host_.stop();
  try {
    std::thread(Shared::end_after_standstill, shared_).detach();
  } catch (const std::exception&) {
    // The shutdown goes on without a bound, and a second signal still ends it.
  }
}

// A plugin has done so once, and may again. So the loop's thread no longer takes these signals at
// all. That is not so from the start, because a program that a plugin starts by itself would
// inherit it.
void Signals::report_taken(std::function<std::string()> describe) const {
  static_cast<void>(
      shared_->poster.post([context = host_.context(), describe = std::move(describe)] {
        os::leave_signals_to_listener();
        context.log(BH_LOG_WARNING, describe() +
                                        "; the host has taken it back, and calls each plugin's "
                                        "`stop` when it is signalled");
      }));
}

} // namespace bulkhead::cli
