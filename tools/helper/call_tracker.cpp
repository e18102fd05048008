#include "call_tracker.hpp"

#include <algorithm>

#include "flight/backtrace.hpp"
#include "send.hpp"

namespace bulkhead::helper {
namespace {

// In `stop_timeout`s. An abandoned job has one while other work waits for it.
constexpr std::uint32_t longest_abandoned_run = 10;

// The size of the array if it is not there. [also in a fault handler]
template <class Number, std::size_t size>
std::size_t index_of(const std::array<std::atomic<Number>, size>& numbers, Number wanted) {
  return static_cast<std::size_t>(std::find(numbers.begin(), numbers.end(), wanted) -
                                  numbers.begin());
}

std::uint64_t on_board(std::uint64_t call) {
  return call != 0 ? call : CallBoard::no_call;
}

} // namespace

void CallTracker::follow(Plugin& plugin, Owner& owner) {
  plugin_ = &plugin;
  owner_ = &owner;
  plugin.shared().callbacks.observer = this;
  plugin.shared().job_observer = this;
  next_check_.emplace(plugin.loop().timers(), [this] { check_abandoned_jobs(); });
}

void CallTracker::continue_after_fork(CallBoard& board) {
  board_ = &board;
  loop_thread_ = os::thread_id();
}

void CallTracker::before_callback(Compartment& compartment) {
  if (&compartment == plugin_ && depth_++ == 0) {
    const std::uint64_t call = compartment.shared().serving;
    board_->callbacks.store(board_->callbacks.load(std::memory_order_relaxed) + 1,
                            std::memory_order_relaxed);
    board_->on_loop.store(on_board(call), std::memory_order_relaxed);
    owner_->callback_begins(call);
  }
}

void CallTracker::after_callback(Compartment& compartment) {
  if (&compartment == plugin_ && --depth_ == 0) {
    board_->on_loop.store(CallBoard::nothing, std::memory_order_relaxed);
  }
}

std::size_t CallTracker::job_began(std::uint64_t call) {
  ++board_->running_jobs;
  std::size_t slot = 0;
  for (std::uint64_t vacant = CallBoard::nothing;
       slot < CallBoard::most_jobs &&
       !board_->in_jobs.at(slot).compare_exchange_strong(vacant, on_board(call));
       vacant = CallBoard::nothing) {
    ++slot;
  }
  if (slot < CallBoard::most_jobs) {
    job_threads_.at(slot) = os::thread_id();
  }
  return slot;
}

void CallTracker::job_returned(std::size_t slot) {
  if (slot < CallBoard::most_jobs) {
    job_threads_.at(slot) = 0;
    board_->in_jobs.at(slot) = CallBoard::nothing;
  }
  --board_->running_jobs;
}

// ---- Faults ----

void CallTracker::fault_began() {
  const std::uint32_t thread = os::thread_id();
  const std::size_t job = index_of(job_threads_, thread);
  std::uint64_t call = CallBoard::nothing;
  if (job != CallBoard::most_jobs) {
    call = board_->in_jobs.at(job);
  } else if (thread == loop_thread_) {
    call = board_->on_loop;
  }
  // A thread of the plugin's own may work for any call that is running.
  if (fault_.sent == 0 || board_->to_examine != CallBoard::nothing) {
    board_->faulted = call;
  }
}

void CallTracker::fault_recorded() {
  print_frame_lines(fault_);
}

std::optional<std::uint32_t> CallTracker::thread_to_examine() {
  const std::uint64_t call = board_->to_examine;
  if (call == CallBoard::nothing) {
    return std::nullopt;
  }
  const std::size_t job = index_of(board_->in_jobs, call);
  return call != CallBoard::no_call && job != CallBoard::most_jobs ? job_threads_.at(job).load()
                                                                   : loop_thread_;
}

// ---- Abandoned jobs ----

void CallTracker::job_added(std::uint64_t call) {
  if (call != 0) {
    ++jobs_[call];
  }
}

void CallTracker::job_removed(std::uint64_t call) {
  const auto found = jobs_.find(call);
  if (found != jobs_.end() && --found->second == 0) {
    jobs_.erase(found);
    if (abandoned_.erase(call) != 0) {
      owner_->abandoned_call_has_ended(call);
    }
  }
}

void CallTracker::call_abandoned(std::uint64_t call) {
  if (jobs_.contains(call) && abandoned_.emplace(call, 0).second && !next_check_->running()) {
    next_check_->start(0);
  }
}

// A job may rightly go on for a while, so it gets longer if it is in nobody's way. With a debugger
// in mind, `heartbeat_timeout: off` lets it go on for ever.
void CallTracker::check_abandoned_jobs() {
  const PluginSettings& settings = plugin_->settings();
  if (abandoned_.empty() || settings.heartbeat_timeout_ms == BH_FOREVER) {
    return;
  }
  next_check_->start(std::max(plugin_->policy.stop_timeout_ms, 1U));
  const auto running = std::ranges::count_if(
      board_->in_jobs, [this](std::uint64_t call) { return abandoned_.contains(call); });
  const bool keeps_others_waiting =
      (running >= settings.max_jobs && plugin_->usage.unfinished_jobs > running) ||
      (settings.pool && abandoned_.size() >= settings.pool.calls_at_once());
  for (auto& [call, checks] : abandoned_) {
    if (index_of(board_->in_jobs, call) != CallBoard::most_jobs &&
        ++checks > (keeps_others_waiting ? 1 : longest_abandoned_run)) {
      return send(MessageType::job_stuck, {number_field(call)});
    }
  }
}

} // namespace bulkhead::helper
