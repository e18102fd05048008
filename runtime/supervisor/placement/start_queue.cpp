#include "supervisor/placement/start_queue.hpp"

#include <algorithm>

#include "os/helper.hpp"

namespace bulkhead {
namespace {

// A container may show many more cores than it is allowed to use.
constexpr std::uint32_t most_start_places = 8;

// A helper counts as idle if it has used less than this between two looks.
constexpr std::uint32_t idle_look_ms = 25;
constexpr std::uint64_t idle_cpu_ns = 250'000;

} // namespace

StartQueue::StartQueue(TimerQueue& timers)
    : timers_(timers), places_(std::min(os::usable_cores() + 1, most_start_places)) {}

StartQueue::Turn::Turn(StartQueue& queue, Attempt attempt, std::function<void()> came)
    : queue_(queue), attempt_(attempt), came_(std::move(came)),
      asked_at_ns_(queue.timers_.now_ns()),
      has_come_(queue.waiting(attempt).empty() && queue.has_place_for(attempt)) {
  (has_come_ ? queue.working_ : queue.waiting(attempt)).push_back(*this);
  if (!has_come_ && !queue.next_look_.running()) {
    queue.next_look_.start(idle_look_ms);
  }
}

StartQueue::Turn::~Turn() {
  if (has_come_ && linked() && queue_.anyone_waits()) {
    queue_.admit_.start(0);
  }
}

void StartQueue::Turn::use_for(Plugin& plugin) {
  user_ = &plugin;
  plugin.postpone_start_deadline(queue_.timers_.now_ns() - asked_at_ns_);
}

bool StartQueue::has_place_for(Attempt attempt) const {
  std::uint32_t all = 0;
  std::uint32_t retries = 0;
  working_.for_each([&](const Turn& turn) {
    ++all;
    retries += turn.attempt_ == Attempt::retry ? 1 : 0;
  });
  return all < places_ && (attempt == Attempt::first || retries < places_ / 2);
}

void StartQueue::admit_waiting() {
  for (const Attempt attempt : {Attempt::retry, Attempt::first}) {
    while (!waiting(attempt).empty() && has_place_for(attempt)) {
      Turn& turn = waiting(attempt).front();
      working_.push_back(turn);
      turn.has_come_ = true;
      turn.came_();
    }
  }
}

// One whose process is not known yet is still being started.
void StartQueue::dismiss_idle() {
  working_.for_each([](Turn& turn) {
    const RemoteProcess* const helper = turn.user_ != nullptr ? turn.user_->remote() : nullptr;
    if (helper == nullptr || helper->process_id() == 0) {
      return;
    }
    const std::uint32_t process = helper->process_id();
    const std::uint64_t used_ns =
        1 + os::cpu_ns_of(process) + // 0 is for no look yet
        (turn.user_->settings().program ? os::usage_below(process).cpu_ns : 0);
    if (const std::uint64_t before_ns = std::exchange(turn.cpu_ns_, used_ns);
        before_ns != 0 && used_ns < before_ns + idle_cpu_ns) {
      turn.unlink();
    }
  });
  admit_waiting();
  if (anyone_waits()) {
    next_look_.start(idle_look_ms);
  }
}

} // namespace bulkhead
