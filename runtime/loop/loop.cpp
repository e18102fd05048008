#include "loop/loop.hpp"

#include <uv.h>

#include <algorithm>
#include <exception>

#include "os/event_loop.hpp"

namespace bulkhead {
namespace {

// Tasks may queue tasks without end. After this long, or this many, timers and descriptors get
// their turn. The counts matter on a test's stopped clock, where no task takes any time.
constexpr std::uint64_t longest_step_ns = 2 * ns_per_ms;
constexpr int tasks_per_step = 512;

constexpr std::int64_t credit_per_turn_ns = 250'000;
constexpr std::int64_t least_cost_of_a_task_ns = credit_per_turn_ns / 64;

// One callback that blocked for a minute should not cost its plugin the next minute.
constexpr std::int64_t largest_debt_ns = 100 * ns_per_ms;

} // namespace

Loop::Loop() : alarm_(std::make_unique<uv_timer_t>()) {}

Loop::~Loop() {
  close();
}

Result<void> Loop::open() {
  const Result<void> prepared = os::EventLoop::prepare_process();
  return prepared ? reopen() : prepared;
}

Result<void> Loop::reopen() {
  auto events = os::EventLoop::create();
  if (!events) {
    return events.error();
  }
  events_ = std::move(*events);
  uv_timer_init(native(), alarm_.get());
  return {};
}

void Loop::close() {
  std::unique_ptr<os::EventLoop> events;
  std::vector<std::function<void()>> dropped;
  const std::lock_guard lock(inbox_mutex_);
  events.swap(events_);
  dropped.swap(inbox_);
}

uv_loop_s* Loop::native() const {
  return events_->native();
}

void Loop::post(std::function<void()> function) {
  const std::lock_guard lock(inbox_mutex_);
  if (events_) {
    inbox_.push_back(std::move(function));
    if (inbox_.size() == 1) {
      events_->wake();
    }
  }
}

void Loop::wake() {
  events_->wake();
}

int Loop::wake_descriptor() const {
  return events_->wake_descriptor();
}

Result<void> Loop::watch(std::function<void()> ready) {
  watched_ = true;
  return events_->watch(std::move(ready));
}

Result<int> Loop::open_for_polling() {
  Result<int> descriptor = events_->open_for_polling();
  if (descriptor) {
    watched_ = polled_ = true;
    wake(); // the first step sets the alarm
  }
  return descriptor;
}

std::uint32_t Loop::next_timeout() const {
  // libuv says 0 while it has descriptors to register or handles to close.
  return has_tasks() || uv_backend_timeout(native()) == 0 ? 0 : timers_.next_timeout();
}

void Loop::step(std::uint32_t wait_ms) {
  struct Stepping {
    Loop& loop;
    ~Stepping() {
      loop.stepping_ = false;
      loop.running_task_ = 0;
      if (loop.watched_ && loop.memory_sources_.put_to_sleep()) {
        loop.wake();
      }
      loop.events_->rearm();
      if (loop.polled_) {
        loop.events_->set_alarm(loop.next_timeout());
      }
    }
  } const guard{*this};
  stepping_ = true;
  if (memory_sources_.any_awake()) {
    wait_with_memory_sources(wait_ms);
  } else {
    wait(has_tasks() ? 0 : std::min(wait_ms, timers_.next_timeout()));
  }
  run_posted();
  step_began_ns_ = read_at_ns_ = now_ns();
  tasks_in_step_ = 0;
  // What has arrived counts before the deadline that it may have beaten.
  run_tasks();
  if (timers_.fire_due()) {
    read_at_ns_ = now_ns();
    run_tasks();
  }
}

void Loop::wait(std::uint32_t wait_ms) {
  if (wait_ms != 0 && wait_ms != BH_FOREVER) {
    uv_update_time(native());
    // Without uv_stop, an alarm that is due before the poll would leave the poll unbounded.
    uv_timer_start(
        alarm_.get(), [](uv_timer_t* alarm) { uv_stop(alarm->loop); }, wait_ms, 0);
  }
  uv_run(native(), wait_ms == 0 ? UV_RUN_NOWAIT : UV_RUN_ONCE);
  uv_timer_stop(alarm_.get());
}

void Loop::wait_with_memory_sources(std::uint32_t most_ms) {
  MemorySources& sources = memory_sources_;
  sources.look();
  const std::uint32_t wait_ms = has_tasks() ? 0 : std::min(most_ms, timers_.next_timeout());
  const auto poll = [this] {
    wait(0);
    return has_tasks();
  };
  if (wait_ms == 0 || (sources.policy.should_spin() && sources.spin(poll)) ||
      sources.put_to_sleep()) {
    // While messages follow each other closely, the descriptors need no system call for each.
    if (since_polling_.has_passed() || most_ms == 0 || !has_tasks()) {
      wait(0);
    }
    return;
  }
  const std::uint64_t began_ns = uv_hrtime();
  wait(wait_ms);
  sources.policy.slept(uv_hrtime() - began_ns);
}

void Loop::run_posted() {
  std::vector<std::function<void()>> posted;
  {
    const std::lock_guard lock(inbox_mutex_);
    posted.swap(inbox_);
  }
  // One that runs out of memory must not take the others with it.
  std::exception_ptr failure;
  for (const auto& function : posted) {
    try {
      function();
    } catch (...) {
      failure = std::current_exception();
    }
  }
  if (failure) {
    std::rethrow_exception(failure);
  }
}

bool Loop::step_is_used_up() const {
  return tasks_in_step_ >= tasks_per_step || read_at_ns_ - step_began_ns_ >= longest_step_ns;
}

bool Loop::should_yield() {
  return now_ns() - step_began_ns_ >= longest_step_ns;
}

void Loop::run_tasks() {
  while (!ready_.empty() && !step_is_used_up()) {
    RunQueue& queue = ready_.front();
    queue.credit_ns_ = std::min(queue.credit_ns_ + credit_per_turn_ns, credit_per_turn_ns);
    take_turn(queue);
    if (queue.has_turns()) {
      ready_.push_back(queue);
    } else {
      queue.unlink();
      queue.credit_ns_ = 0;
    }
  }
}

void Loop::take_turn(RunQueue& queue) {
  while (queue.credit_ns_ > 0 && !step_is_used_up()) {
    Task* const task = queue.take();
    if (task == nullptr) {
      return;
    }
    ++tasks_in_step_;
    queue.credit_ns_ -= least_cost_of_a_task_ns;
    running_task_ = ++tasks_begun_;
    task->run();
    running_task_ = 0;
    if (since_reading_.has_passed() || timers_.manual()) {
      charge(queue);
    }
  }
}

// All time since the last reading goes to the task that has just run. That is right to within 20
// microseconds for a long task, and right on average for short ones.
void Loop::charge(RunQueue& queue) {
  const std::uint64_t now = now_ns();
  const std::uint64_t elapsed = now - std::exchange(read_at_ns_, now);
  queue.used_ns_ += elapsed;
  queue.credit_ns_ =
      std::max(queue.credit_ns_ - static_cast<std::int64_t>(elapsed), -largest_debt_ns);
  if (time_observer != nullptr) {
    time_observer->time_used(queue.owner(), queue.current_sender(), elapsed, now);
  }
}

} // namespace bulkhead
