// Coroutines. A function that returns Task<T> may `co_await` operations, jobs and other tasks, each
// of which gives a Result. Its own Result is what it returns or throws.
//
//   bh::Task<std::size_t> size_of(bh::Files files, std::string path) {
//     const std::string bytes = *co_await files.read_file(path, 4096); // `*` throws a failure
//     co_return bytes.size();
//   }
//
// A task does nothing until it is awaited, or started by a Tasks, a table of methods or Host::wait.
// So take parameters by value, unless the caller awaits the task at once.
//
// A task that is cancelled, or whose plugin stops, is destroyed at the `co_await` where it waits:
// the destructors of its locals run, and no other code of it does. If it waits for a job, it is
// destroyed after the job has returned, so the job may use its locals. [loop thread]
#ifndef BULKHEAD_CPP_TASK_HPP
#define BULKHEAD_CPP_TASK_HPP

#include <coroutine>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "context.hpp"
#include "running_task.hpp"

namespace bh {

template <class T = void> class Task;

namespace detail {

struct PromiseBase {
  struct ReturnToCaller : std::suspend_always {
    PromiseBase& promise;

    void await_suspend(std::coroutine_handle<>) const noexcept {
      promise.running->uninterrupted_depth -= promise.uninterrupted ? 1 : 0;
      promise.running->transfer_to(promise.caller);
    }
  };

  std::suspend_always initial_suspend() const noexcept { return {}; }
  ReturnToCaller final_suspend() noexcept { return {{}, *this}; }

  RunningTask* running = nullptr;
  std::coroutine_handle<> caller;
  bool uninterrupted = false;
};

template <class T> struct Promise : PromiseBase {
  Task<T> get_return_object() noexcept { return Task<T>(*this); }
  void return_value(Result<T> value) { result = std::move(value); }
  void unhandled_exception() noexcept { result = current_error(); }

  Result<T> result = Error{};
};

template <> struct Promise<void> : PromiseBase {
  Task<> get_return_object() noexcept;
  void return_void() const noexcept {}
  void unhandled_exception() noexcept { result = current_error(); }

  Result<> result;
};

} // namespace detail

// `co_return` takes a T or an Error. A Task<void> fails by throwing.
template <class T> class [[nodiscard]] Task {
public:
  using promise_type = detail::Promise<T>;
  using Outcome = Result<T>;

  explicit Task(promise_type& promise) noexcept : frame_(Frame::from_promise(promise)) {}
  Task(Task&& other) noexcept : frame_(std::exchange(other.frame_, {})) {}
  ~Task() {
    if (frame_) {
      frame_.destroy();
    }
  }

  // `co_await write().uninterrupted()`: a cancellation waits until this task has finished. A stop
  // of the plugin does not.
  Task uninterrupted() && {
    promise().uninterrupted = true;
    return std::move(*this);
  }

  // Awaiting a task uses it up.
  auto operator co_await() { return Awaiter(std::move(*this)); }

private:
  friend class Tasks;
  using Frame = std::coroutine_handle<promise_type>;

  class Awaiter : public std::suspend_always {
  public:
    explicit Awaiter(Task task) : task_(std::move(task)) {}

    template <class Caller> void await_suspend(std::coroutine_handle<Caller> caller) {
      promise_type& promise = task_.promise();
      promise.caller = caller;
      promise.running = caller.promise().running;
      promise.running->uninterrupted_depth += promise.uninterrupted ? 1 : 0;
      promise.running->transfer_to(task_.frame_);
    }
    Result<T> await_resume() { return std::move(task_.promise().result); }

  private:
    Task task_;
  };

  [[nodiscard]] promise_type& promise() const {
    if (!frame_) {
      detail::fail(BH_ERROR_STATE, "the task has been awaited or started already");
    }
    return frame_.promise();
  }

  Frame frame_;
};

// Runs tasks in the background, and destroys those that are left when it is destroyed. Declare it
// after the members that its tasks use. The destructor does not wait for a job: a task that awaits
// one stays until the job has returned. So unless the Tasks lasts as long as its plugin, such a job
// should use only the task's own locals.
class Tasks {
public:
  explicit Tasks(Context context) noexcept : context_(context.raw()) {}
  Tasks(const Tasks&) = delete;
  Tasks& operator=(const Tasks&) = delete;
  BH_COLD ~Tasks() {
    for (const auto& [key, task] : table_.by_key) {
      task->forced_to_end_ = true;
    }
    while (!table_.by_key.empty()) {
      detail::RunningTask* const task = table_.by_key.extract(table_.by_key.begin()).mapped();
      task->table_ = nullptr;
      task->end_if_due();
    }
  }

  // Runs the task up to its first wait, and then as the loop runs. Its failure fails the plugin.
  // `key` is any number below UINT64_MAX by which to cancel it, such as the handle of a request.
  BH_NOT_INLINED void start(Task<> task, std::uint64_t key = 0) {
    detail::Promise<void>& promise = task.promise();
    auto made = std::make_unique<detail::RunningTask>(table_, context_);
    made->place_ = table_.by_key.emplace(key, made.get());
    detail::RunningTask* const running = promise.running = made.release();
    running->uninterrupted_depth = promise.uninterrupted ? 1 : 0;
    running->outcome_ = &promise.result;
    running->next_ = running->outermost_ = std::exchange(task.frame_, {});
    running->run();
  }

  void cancel(std::uint64_t key) noexcept { cancel_keys(key, key); }
  void cancel_all() noexcept { cancel_keys(0, cancelled_key - 1); }

  // The tasks that have been neither finished nor destroyed.
  [[nodiscard]] std::size_t size() const noexcept { return table_.by_key.size(); }

  // Runs tasks side by side until all have finished. The first failure cancels the others, and is
  // the result.
  template <class = void> static Task<> all(Context context, std::vector<Task<>> tasks) {
    Result<> outcome;
    Tasks group(context);
    for (std::size_t index = 0; index < tasks.size() && outcome; ++index) {
      group.start(group.keep_failure(std::move(tasks[index]), outcome));
    }
    UntilEmpty until_empty{{}, group};
    co_await until_empty;
    outcome.check();
  }

private:
  static constexpr std::uint64_t cancelled_key = UINT64_MAX;

  struct UntilEmpty : std::suspend_always {
    Tasks& group;

    [[nodiscard]] bool await_ready() const noexcept { return group.table_.by_key.empty(); }
    void await_suspend(std::coroutine_handle<detail::Promise<void>> caller) const {
      detail::RunningTask* const waiter = caller.promise().running;
      waiter->wait(caller, [&tasks = group, waiter] {
        // Waking the waiter would destroy `tasks` in the middle of `cancel_all`.
        tasks.table_.waiter = nullptr;
        tasks.cancel_all();
        tasks.table_.waiter = tasks.table_.by_key.empty() ? nullptr : waiter;
        return tasks.table_.by_key.empty();
      });
      group.table_.waiter = waiter;
    }
  };

  template <class = void> Task<> keep_failure(Task<> task, Result<>& outcome) {
    Result<> result = co_await task;
    if (!result && outcome) {
      outcome = std::move(result);
      cancel_all();
    }
  }

  // All are marked first, since the destruction of one can wake another.
  BH_COLD void cancel_keys(std::uint64_t least, std::uint64_t most) noexcept {
    auto each = table_.by_key.lower_bound(least);
    for (; each != table_.by_key.end() && each->first <= most; ++each) {
      each->second->cancelled_ = true;
    }
    // A task that a destructor starts meanwhile is not marked, and stays.
    for (each = table_.by_key.lower_bound(least);
         each != table_.by_key.end() && each->first <= most;) {
      detail::RunningTask* const task = each->second;
      if (!task->cancelled_ || each->first == cancelled_key) {
        ++each;
        continue;
      }
      auto node = table_.by_key.extract(each);
      node.key() = cancelled_key;
      task->place_ = table_.by_key.insert(std::move(node));
      task->end_if_due();
      each = table_.by_key.lower_bound(least);
    }
  }

  const bh_context* context_;
  detail::TaskTable table_;
};

// Calls a function when the scope ends: by a return, an exception or a cancellation. An exception
// from the function fails the plugin.
template <class Function> class [[nodiscard]] ScopeExit {
public:
  ScopeExit(Context context, Function function)
      : context_(context.raw()), function_(std::move(function)) {}
  ScopeExit(const ScopeExit&) = delete;
  ScopeExit& operator=(const ScopeExit&) = delete;
  ~ScopeExit() { shield(context_, function_); }

private:
  const bh_context* context_;
  Function function_;
};

inline Task<> detail::Promise<void>::get_return_object() noexcept {
  return Task<>(*this);
}

} // namespace bh

#endif
