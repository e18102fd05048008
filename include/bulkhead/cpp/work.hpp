// ext/work.h in C++: jobs for code that blocks, and posters for the way back to the loop.
//
//   auto count_rows = [&](bh::Job job) { return database.count(); };
//   const int rows = *co_await bh::Jobs(context).run(count_rows);
#ifndef BULKHEAD_CPP_WORK_HPP
#define BULKHEAD_CPP_WORK_HPP

#include <coroutine>
#include <cstddef>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>

#include "../ext/work.h"
#include "context.hpp"
#include "running_task.hpp"

namespace bh {

struct JobOptions {
  std::uint32_t descriptors = 0; // how many files the job may have open at once
  std::uint32_t wait_ms = BH_FOREVER;
};

// A running job. It is valid on its own thread, until its function returns. [job]
class Job {
public:
  Job(Context context, bh_job* raw, std::uint32_t descriptors = 0)
      : context_(context), work_(&context.extension<bh_work_ext>(BH_EXT_WORK)), raw_(raw),
        descriptors_(descriptors) {}

  [[nodiscard]] bh_job* raw() const noexcept { return raw_; }
  [[nodiscard]] Context context() const noexcept { return context_; }
  [[nodiscard]] std::uint32_t descriptors() const noexcept { return descriptors_; }

  // Whether the job should return soon: it was cancelled, or its plugin is ending.
  [[nodiscard]] bool cancelled() const noexcept { return work_->cancelled(raw_) != 0; }

  // The same, as BH_ERROR_CANCELLED.
  Result<> may_continue() const {
    return cancelled() ? Error{BH_ERROR_CANCELLED, "cancelled"} : Result<>();
  }

private:
  Context context_;
  const bh_work_ext* work_;
  bh_job* raw_;
  std::uint32_t descriptors_;
};

// A job that begins when it is awaited. Unlike an Operation it lives in the awaiting task, which is
// not destroyed before the job has returned.
template <class Function> class [[nodiscard]] AwaitableJob : public std::suspend_always {
public:
  using Outcome = typename detail::AsResult<std::invoke_result_t<Function&, Job>>::Type;

  AwaitableJob(Context context, Function function, JobOptions options)
      : context_(context), function_(std::move(function)), options_(options) {}

  template <class Caller> void await_suspend(std::coroutine_handle<Caller> caller) {
    context_.check(context_.extension<bh_work_ext>(BH_EXT_WORK)
                       .run(context_.raw(), options_.descriptors, options_.wait_ms, on_thread,
                            on_loop, this, &operation_),
                   "work.run");
    task_ = caller.promise().running;
    task_->wait(caller, [this] {
      context_.cancel(operation_);
      return false;
    });
  }
  Outcome await_resume() { return std::move(outcome_); }

private:
  static void BH_CALL on_thread(void* user, bh_job* job) noexcept {
    auto& self = *static_cast<AwaitableJob*>(user);
    self.outcome_ = detail::result_of(
        [&] { return self.function_(Job(self.context_, job, self.options_.descriptors)); });
  }

  static void BH_CALL on_loop(void* user, const bh_error* error) noexcept {
    auto& self = *static_cast<AwaitableJob*>(user);
    if (error != nullptr) {
      self.outcome_ = detail::result_of([&] { return Outcome(Error::from(*error)); });
    }
    self.task_->wake();
  }

  Context context_;
  Function function_;
  JobOptions options_;
  bh_handle operation_ = BH_NO_HANDLE;
  detail::RunningTask* task_ = nullptr;
  Outcome outcome_ = Error{};
};

class Jobs {
public:
  explicit Jobs(Context context) : context_(context) {}

  // Runs `function(bh::Job)` on another thread. It may return nothing, a T or a Result<T>, or
  // throw. If the task is cancelled before the job has begun, it never runs. [loop thread]
  template <class Function>
  AwaitableJob<Function> run(Function function, JobOptions options = {}) const {
    return {context_, std::move(function), options};
  }

private:
  Context context_;
};

// Reaches the loop from any thread. It and its copies may outlive the plugin and the runtime.
class Poster {
public:
  // [loop thread]
  explicit Poster(Context context) : context_(context.raw()), free_(context_->value_free) {
    context.check(context.extension<bh_work_ext>(BH_EXT_WORK).make_poster(context_, &raw_),
                  "work.make_poster");
  }
  Poster(const Poster& other) noexcept
      : context_(other.context_), free_(other.free_), raw_(other.raw_) {
    raw_->retain(raw_);
  }
  Poster& operator=(Poster other) noexcept {
    std::swap(context_, other.context_);
    std::swap(free_, other.free_);
    std::swap(raw_, other.raw_);
    return *this;
  }
  ~Poster() { raw_->release(raw_); }

  // Runs `function()` on the loop thread, in the order posted, unless the plugin stops first. Fails
  // with BH_ERROR_STOPPED or BH_ERROR_OVERFLOW. [any thread]
  template <class Function> Result<> post(Function function) const {
    auto done = [function = std::move(function)](const Result<>& delivered) mutable {
      if (delivered) {
        function();
      }
    };
    using Post = Completion<decltype(done)>;
    std::unique_ptr<Post> pending(new Post{context_, std::move(done)});
    const bh_status status = raw_->post(raw_, &Post::call, pending.get());
    if (status == BH_ERROR_OVERFLOW) {
      return Error{status, "4,096 posts wait for the loop already", "", true};
    }
    if (status != BH_OK) {
      return Error{status, status == BH_ERROR_STOPPED ? "the plugin has stopped" : "out of memory"};
    }
    static_cast<void>(pending.release());
    return {};
  }

  // Calls a service as this plugin, and waits for the reply. [any thread but the loop thread]
  Result<Value> call(const std::string& service, const std::string& method, View arguments = {},
                     std::uint32_t timeout_ms = BH_FOREVER) const {
    bh_value* reply = nullptr;
    bh_error error;
    if (raw_->call(raw_, service.c_str(), method.c_str(), arguments.raw(), timeout_ms, &reply,
                   &error) != BH_OK) {
      return Error::from(error);
    }
    const std::unique_ptr<bh_value, decltype(free_)> owned(reply, free_);
    return Value(View(reply));
  }

private:
  const bh_context* context_;
  decltype(bh_context::value_free) free_; // the context may end while a thread has a reply
  bh_poster* raw_ = nullptr;
};

} // namespace bh

#endif
