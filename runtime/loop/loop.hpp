// The runtime's loop, on top of libuv: run queues, timers, and an inbox for other threads.
//
// The run queues take turns by the time that they use (deficit round robin). Each turn gives a
// queue 250 microseconds of credit, and it runs tasks while it has any. A callback cannot be
// interrupted, so a long one leaves a debt, and the queue sits out turns until that is paid.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "loop/memory_sources.hpp"
#include "loop/run_queue.hpp"
#include "os/cycles.hpp"
#include "os/scheduler.hpp"

struct uv_timer_s;

namespace bulkhead {
namespace os {
class EventLoop;
}

class Loop final : public os::Scheduler, Pinned {
public:
  Loop();
  ~Loop();

  Result<void> open();

  // After `close`, in a process that has as many free descriptors as that left.
  Result<void> reopen();

  // Gives back descriptors and threads. Later posts are dropped.
  void close();

  [[nodiscard]] uv_loop_s* native() const override;

  // For the runtime's own tasks. One that calls a plugin belongs in that plugin's queue.
  void defer(Task& task) override { own_queue_.push(task); }

  // A new queue, whose time counts as that of `owner`.
  RunQueue make_queue(SenderId owner) { return {ready_, owner}; }

  // Wakes a source. Between two steps it stays as it is, since the host may be about to wait.
  void keep_looking_at(MemorySource& source) {
    if (stepping_) {
      memory_sources_.wake(source);
    }
  }

  // For a task that could go on for long: whether it should queue itself again, and return.
  [[nodiscard]] bool should_yield();

  // It differs from one task to the next, and is 0 while none runs.
  [[nodiscard]] std::uint64_t running_task() const { return running_task_; }

  class TimeObserver {
  public:
    // Tasks from `sender` have run for `owner` during the `elapsed_ns` before `now_ns`.
    virtual void time_used(SenderId owner, SenderId sender, std::uint64_t elapsed_ns,
                           std::uint64_t now_ns) = 0;

  protected:
    ~TimeObserver() = default;
  };
  TimeObserver* time_observer = nullptr;

  // Runs the function on the loop thread, in the order posted. [any thread]
  void post(std::function<void()> function);

  void wake() override;

  // A thread with a table of its own must keep this descriptor in order to `post` or `wake`.
  [[nodiscard]] int wake_descriptor() const;

  // Does what is ready, after waiting up to `wait_ms` if nothing is.
  void step(std::uint32_t wait_ms);
  [[nodiscard]] bool stepping() const { return stepping_; }
  [[nodiscard]] std::uint32_t next_timeout() const;

  // For a host with a loop of its own: `ready` is called whenever a step is due.
  Result<void> watch(std::function<void()> ready);

  // Or it polls this descriptor, which is readable whenever a step is due. Not inside a step.
  Result<int> open_for_polling();
  [[nodiscard]] bool is_polled() const { return polled_; }

  // Work may have been added between two steps, so a host with its own loop must step again.
  void request_step() {
    if (watched_ && !stepping_) {
      wake();
    }
  }

  // Cheaper than `now_ns`, and up to 20 microseconds behind it.
  std::uint64_t recent_ns() {
    if (since_recent_.has_passed() || timers_.manual()) {
      recent_ns_ = now_ns();
    }
    return recent_ns_;
  }

  // [any thread]
  [[nodiscard]] std::uint64_t now_ns() const { return timers_.now_ns(); }
  [[nodiscard]] bool is_own_thread() const {
    return thread_.load(std::memory_order_relaxed) == std::this_thread::get_id();
  }
  void set_thread(std::thread::id thread) { thread_ = thread; }

  // How many jobs and lock operations are on other threads, each to post once when it is done.
  std::uint32_t work_on_other_threads = 0;
  [[nodiscard]] bool has_tasks() const { return !ready_.empty(); }

  TimerQueue& timers() override { return timers_; }

private:
  void wait(std::uint32_t wait_ms);
  void wait_with_memory_sources(std::uint32_t most_ms);
  void run_posted();
  void run_tasks();
  void take_turn(RunQueue& queue);
  void charge(RunQueue& queue);
  [[nodiscard]] bool step_is_used_up() const;

  std::unique_ptr<uv_timer_s> alarm_;
  std::unique_ptr<os::EventLoop> events_;
  List<RunQueue> ready_;
  RunQueue own_queue_{ready_, no_sender};
  MemorySources memory_sources_;
  os::BriefInterval since_polling_;
  os::BriefInterval since_recent_;
  std::uint64_t recent_ns_ = 0;
  os::BriefInterval since_reading_;
  std::uint64_t read_at_ns_ = 0; // time up to here has been charged
  std::uint64_t step_began_ns_ = 0;
  int tasks_in_step_ = 0;
  std::uint64_t tasks_begun_ = 0;
  std::uint64_t running_task_ = 0;
  TimerQueue timers_;
  std::atomic<std::thread::id> thread_ = std::this_thread::get_id();
  bool stepping_ = false;
  bool watched_ = false;
  bool polled_ = false;

  std::mutex inbox_mutex_;
  std::vector<std::function<void()>> inbox_;
};

} // namespace bulkhead
