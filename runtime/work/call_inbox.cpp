#include "work/call_inbox.hpp"

#include <chrono>
#include <condition_variable>

#include "services/lent_files.hpp"
#include "services/services.hpp"

namespace bulkhead {
namespace {

using CallClock = std::chrono::steady_clock;

constexpr std::size_t most_inbox_calls = 4096;
constexpr std::size_t most_inbox_bytes = std::size_t{4} * BH_VALUE_MAX_SIZE;

// The reason is short enough to need no allocation.
Error caller_has_stopped() {
  return {BH_ERROR_STOPPED, "it has stopped"};
}

} // namespace

struct CallInbox::Waiting {
  std::string service;
  std::string method;
  PackedValue arguments;
  LentFiles files;
  std::uint32_t timeout_ms = BH_FOREVER;
  CallClock::time_point began = CallClock::now();
  bh_value_fn done = nullptr;
  void* user = nullptr;

  // A call whose time has run out in the inbox is never made.
  Result<void> make(Compartment& caller) const try {
    const auto waited_ms =
        std::chrono::duration_cast<std::chrono::milliseconds>(CallClock::now() - began).count();
    if (timeout_ms != BH_FOREVER && waited_ms >= timeout_ms) {
      return call_timed_out(service, method, timeout_ms);
    }
    caller.admit().check();
    const std::uint32_t left_ms =
        timeout_ms == BH_FOREVER ? BH_FOREVER : timeout_ms - static_cast<std::uint32_t>(waited_ms);
    const bh_context* const context = caller.context();
    const bh_status status = context->call(context, service.c_str(), method.c_str(),
                                           arguments.raw(), left_ms, done, user, nullptr);
    if (status != BH_OK) {
      return Error{status, "the call was refused, and the log says why", "",
                   status == BH_ERROR_OVERFLOW || status == BH_ERROR_QUOTA};
    }
    return {};
  } catch (...) {
    return bh::current_error();
  }

  void fail(Compartment& caller, const Error& error) const {
    const bh_error raw = error.raw();
    caller.enter([&] { done(user, &raw, View().raw()); });
  }
};

// The waiting thread and the completion share it, since either may be the last.
struct CallInbox::Answer {
  std::mutex mutex;
  std::condition_variable arrived;
  std::optional<Result<void>> result;
  std::unique_ptr<bh_value, decltype(&free_exported_value)> reply{nullptr, free_exported_value};

  static void BH_CALL receive(void* user, const bh_error* error, const bh_value* value) noexcept {
    const std::unique_ptr<std::shared_ptr<Answer>> share(
        static_cast<std::shared_ptr<Answer>*>(user));
    Answer& self = **share;
    const std::lock_guard lock(self.mutex);
    try {
      self.reply.reset(error == nullptr ? export_value(value) : nullptr);
      self.result = error == nullptr ? Result<void>() : Error::from(*error);
    } catch (...) {
      self.result = bh::current_error();
    }
    self.arrived.notify_one();
  }
};

Result<void> CallInbox::begin(const ThreadCall& call, bh_value_fn done, void* user) {
  if (call.service == nullptr || call.method == nullptr || done == nullptr) {
    return Error{BH_ERROR_ARGUMENT, "an argument is null"};
  }
  auto waiting = std::make_shared<Waiting>();
  waiting->service = call.service;
  waiting->method = call.method;
  waiting->timeout_ms = call.timeout_ms;
  waiting->done = done;
  waiting->user = user;
  if (Result<void> named = check_call_names(waiting->service, waiting->method); !named) {
    return named;
  }
  Result<void> copied = waiting->arguments.assign_with_files(call.arguments, nullptr, nullptr);
  if (copied && waiting->arguments.files() != 0) {
    copied = waiting->files.take_from(waiting->arguments, os::Narrowing::later);
  }
  if (!copied) {
    return copied;
  }
  const std::lock_guard lock(mutex_);
  if (owner_ == nullptr) {
    return caller_has_stopped();
  }
  if (waiting_.size() == most_inbox_calls ||
      waiting_bytes_ + waiting->arguments.size() > most_inbox_bytes) {
    return Error{BH_ERROR_OVERFLOW, "4,096 calls, or 256 MiB of them, wait for the loop already",
                 "", true};
  }
  if (waiting_.empty()) {
    owner_->loop().post([self = shared_from_this()] {
      if (self->owner_ != nullptr) {
        self->owner_->defer(self->next_);
      }
    });
  }
  waiting_.push_back(waiting);
  waiting_bytes_ += waiting->arguments.size();
  return {};
}

bool CallInbox::is_on_loop_thread() {
  const std::lock_guard lock(mutex_);
  return owner_ != nullptr && owner_->loop().is_own_thread();
}

Result<void> CallInbox::call(const ThreadCall& call, bh_value** reply,
                             const std::function<void()>& step) {
  const bool runs_loop = is_on_loop_thread();
  if (runs_loop && !step) {
    return Error{BH_ERROR_WRONG_THREAD, "the loop thread cannot wait for a call",
                 "use `call` of the context there"};
  }
  const auto answer = std::make_shared<Answer>();
  auto share = std::make_unique<std::shared_ptr<Answer>>(answer);
  if (Result<void> begun = begin(call, Answer::receive, share.get()); !begun) {
    return begun;
  }
  static_cast<void>(share.release());
  // From here on the inbox may be gone.
  const auto has_arrived = [&] { return answer->result.has_value(); };
  while (runs_loop && !has_arrived()) {
    step();
  }
  std::unique_lock lock(answer->mutex);
  if (call.timeout_ms == BH_FOREVER) {
    answer->arrived.wait(lock, has_arrived);
  } else {
    answer->arrived.wait_for(lock, std::chrono::milliseconds(call.timeout_ms), has_arrived);
  }
  if (reply != nullptr) {
    *reply = answer->reply.release();
  }
  if (!answer->result) {
    return call_timed_out(call.service, call.method, call.timeout_ms);
  }
  return *answer->result;
}

void CallInbox::make_next() {
  std::unique_lock lock(mutex_);
  if (waiting_.empty()) {
    return;
  }
  const std::shared_ptr<Waiting> call = std::move(waiting_.front());
  waiting_.pop_front();
  waiting_bytes_ -= call->arguments.size();
  if (!waiting_.empty()) {
    owner_->defer(next_);
  }
  lock.unlock();
  if (const Result<void> made = call->make(*owner_); !made) {
    call->fail(*owner_, made.error());
  }
}

void CallInbox::close() {
  std::unique_lock lock(mutex_);
  Compartment* const caller = std::exchange(owner_, nullptr);
  lock.unlock(); // no other thread adds or reads a call from now on
  next_.unlink();
  for (const std::shared_ptr<Waiting>& call : waiting_) {
    call->fail(*caller, caller_has_stopped());
  }
  waiting_.clear();
}

} // namespace bulkhead
