// How a task is resumed, cancelled and destroyed. It is for the other headers: task.hpp has what a
// plugin uses.
#ifndef BULKHEAD_CPP_RUNNING_TASK_HPP
#define BULKHEAD_CPP_RUNNING_TASK_HPP

#include <coroutine>
#include <cstdint>
#include <functional>
#include <map>
#include <utility>

#include "../ext/work.h"
#include "callback.hpp"

namespace bh {

class Tasks;

namespace detail {

// The ABI has no function that asks this. Making a poster is refused after a stop, and only counts
// a reference before.
inline bool has_stopped(const bh_context* context) noexcept {
  const auto* const work =
      static_cast<const bh_work_ext*>(context->extension(context, BH_EXT_WORK));
  bh_poster* poster = nullptr;
  const bh_status status = work->make_poster(context, &poster);
  if (status == BH_OK) {
    poster->release(poster);
  }
  return status == BH_ERROR_STOPPED;
}

class RunningTask;

// What the tasks of one bh::Tasks share with it.
struct TaskTable {
  std::multimap<std::uint64_t, RunningTask*> by_key;
  RunningTask* waiter = nullptr; // woken when the last task has ended
};

// A task that a Tasks has started, with the chain of tasks that it awaits. It deletes itself, and
// so the whole chain, when it has finished or has been cancelled.
//
// Each coroutine of the chain is resumed from the loop in `run`, and never from another one, so the
// stack stays flat also where the compiler makes no tail calls.
class RunningTask {
public:
  // For an awaiter that refers to the coroutine's locals from elsewhere. A cancellation calls it
  // once. It returns true if the task may be destroyed now, or else calls `wake` later.
  using Interrupt = std::function<bool()>;

  RunningTask(TaskTable& table, const bh_context* context) : table_(&table), context_(context) {}

  // From `await_suspend`: the chain goes on with `next`, now or after `wake`.
  void transfer_to(std::coroutine_handle<> next) noexcept { next_ = next; }
  void wait(std::coroutine_handle<> next) noexcept { waiting_ = next; }
  void wait(std::coroutine_handle<> next, Interrupt interrupt) noexcept {
    waiting_ = next;
    interrupt_ = std::move(interrupt);
    must_be_woken_ = true;
  }

  // What the task waits for has ended.
  BH_NOT_INLINED void wake() noexcept {
    interrupt_ = nullptr;
    must_be_woken_ = false;
    forced_to_end_ = forced_to_end_ || has_stopped(context_);
    next_ = waiting_;
    run();
  }

  int uninterrupted_depth = 0;

private:
  friend class bh::Tasks;

  [[nodiscard]] bool must_end() const noexcept {
    return forced_to_end_ || (cancelled_ && uninterrupted_depth == 0);
  }
  void run() noexcept;
  void end_if_due() noexcept;
  void end() noexcept;

  TaskTable* table_; // null once that is destroyed
  decltype(TaskTable::by_key)::iterator place_;
  const bh_context* context_;
  std::coroutine_handle<> outermost_;
  const Result<>* outcome_ = nullptr;
  std::coroutine_handle<> next_;
  std::coroutine_handle<> waiting_;
  Interrupt interrupt_;
  bool must_be_woken_ = false;
  bool busy_ = false; // it runs, or is being destroyed
  bool cancelled_ = false;
  bool forced_to_end_ = false; // even inside `uninterrupted`
};

BH_NOT_INLINED inline void RunningTask::run() noexcept {
  busy_ = true;
  while (next_ && !must_end()) {
    std::exchange(next_, {}).resume();
  }
  busy_ = false;
  if (outermost_.done()) {
    shield(context_, [this] { outcome_->check(); });
    end();
  } else {
    end_if_due();
  }
}

BH_NOT_INLINED inline void RunningTask::end_if_due() noexcept {
  if (busy_ || !must_end()) {
    return;
  }
  if (interrupt_) {
    busy_ = true;
    must_be_woken_ = !std::exchange(interrupt_, nullptr)();
    busy_ = false;
  }
  if (!must_be_woken_) {
    end();
  }
}

BH_NOT_INLINED inline void RunningTask::end() noexcept {
  busy_ = true;
  outermost_.destroy();
  RunningTask* waiter = nullptr;
  if (table_ != nullptr) {
    table_->by_key.erase(place_);
    waiter = table_->by_key.empty() ? std::exchange(table_->waiter, nullptr) : nullptr;
  }
  delete this;
  if (waiter != nullptr) {
    waiter->wake();
  }
}

} // namespace detail
} // namespace bh

#endif
