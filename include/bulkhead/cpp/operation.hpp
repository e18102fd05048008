// An operation of the runtime that is under way. There are three ways to get its Result:
//
//   bh::Result<std::string> text = co_await files.read_file(path, 4096);      // in a bh::Task
//   files.read_file(path, 4096).then([](bh::Result<std::string> text) { ... });
//   bh::Result<std::string> text = host.wait(files.read_file(path, 4096));    // in a host
//
// The function that returns an Operation has begun it, and has copied its arguments. So two that
// are made before either is awaited run side by side. Destroying one cancels it, and releases what
// it would have given. [loop thread]
#ifndef BULKHEAD_CPP_OPERATION_HPP
#define BULKHEAD_CPP_OPERATION_HPP

#include <coroutine>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "callback.hpp"
#include "refusal.hpp"
#include "running_task.hpp"

namespace bh {
namespace detail {

// Makes a T of what a C completion lends. A header with another T specialises it.
template <class T> struct Yield {
  static T keep(const bh_context* context, bh_handle resource) { return T(context, resource); }
  static T keep(const bh_context*, const T* plain_struct) { return *plain_struct; }
};
template <> struct Yield<Value> {
  static Value keep(const bh_context*, const bh_value* value) { return View(value); }
};
template <> struct Yield<std::string> {
  static std::string keep(const bh_context*, const bh_value* text) {
    return std::string(View(text).string_or(View(text).bytes()));
  }
};

} // namespace detail

template <class T = void> class [[nodiscard]] Operation {
public:
  using Outcome = Result<T>;

  // Begins an operation of any C extension. `arguments` are those between the context and `done`.
  // Throws a refusal, which `name` explains.
  template <class Function, class... Arguments>
  Operation(const bh_context* context, const char* name, Function function, Arguments... arguments)
      : Operation(begin(context, [&](auto done, void* user, bh_handle* operation) {
          detail::check(context, function(context, arguments..., done, user, operation), name);
        })) {}

  // The general form. `start` gets `done`, `user` and `operation` to pass on, and throws a refusal.
  template <class Start> static Operation begin(const bh_context* context, Start start) {
    auto state = std::make_unique<State>(context);
    start(AnyCompletion(), state.get(), &state->handle);
    return Operation(state.release());
  }

  // For a `start` with a completion of its own, which calls this with the `user` that it was given.
  static void complete(void* user, Result<T> result) noexcept {
    auto* const state = static_cast<State*>(user);
    state->handle = BH_NO_HANDLE;
    if (!state->has_owner) {
      const std::unique_ptr<State> last(state);
      if (last->callback) {
        shield(last->context, [&] { last->callback->call(std::move(result)); });
      }
      return;
    }
    state->result.emplace(std::move(result));
    if (state->waiter != nullptr) {
      state->waiter->wake();
    }
  }

  Operation(Operation&& other) noexcept : state_(std::exchange(other.state_, nullptr)) {}
  ~Operation() {
    if (state_ != nullptr && state_->result) {
      delete state_;
    } else if (state_ != nullptr) {
      state_->has_owner = false;
      state_->context->cancel(state_->context, state_->handle);
    }
  }

  // Hurries it to its end. The Result is BH_ERROR_CANCELLED, or the real one if it was too late.
  void cancel() const { state().context->cancel(state().context, state().handle); }

  // Calls `done` once with the Result: at once if that has arrived, and also after a stop. Gives
  // the handle for Context::cancel.
  template <class Done> bh_handle then(Done done) && {
    State& pending = state();
    if (pending.result) {
      const Operation ended = std::move(*this);
      done(std::move(*pending.result));
      return BH_NO_HANDLE;
    }
    pending.callback = std::make_unique<CallbackOf<Done>>(std::move(done));
    pending.has_owner = false;
    state_ = nullptr;
    return pending.handle;
  }

  // Awaiting an operation uses it up.
  auto operator co_await() { return Awaiter(std::move(*this)); }

private:
  // Unlike std::function, it takes a lambda that cannot be copied.
  struct Callback {
    virtual ~Callback() = default;
    virtual void call(Result<T> result) = 0;
  };
  template <class Done> struct CallbackOf final : Callback {
    explicit CallbackOf(Done function) : done(std::move(function)) {}
    void call(Result<T> result) override { done(std::move(result)); }
    Done done;
  };

  // The Operation deletes it after the completion. Without an Operation, the completion does.
  struct State {
    explicit State(const bh_context* owner) : context(owner) {}

    const bh_context* context;
    bh_handle handle = BH_NO_HANDLE;
    bool has_owner = true;
    std::optional<Result<T>> result;
    detail::RunningTask* waiter = nullptr;
    std::unique_ptr<Callback> callback;
  };

  // Becomes whichever type of `done` the C function takes.
  struct AnyCompletion {
    template <class... Lent> using Done = void(BH_CALL*)(void*, const bh_error*, Lent...);
    template <class... Lent> operator Done<Lent...>() const { return &receive<Lent...>; }
  };

  class Awaiter {
  public:
    explicit Awaiter(Operation operation) : operation_(std::move(operation)) {}

    [[nodiscard]] bool await_ready() const { return operation_.state().result.has_value(); }
    template <class Caller> void await_suspend(std::coroutine_handle<Caller> caller) {
      operation_.state_->waiter = caller.promise().running;
      caller.promise().running->wait(caller);
    }
    Result<T> await_resume() { return std::move(*operation_.state_->result); }

  private:
    Operation operation_;
  };

  explicit Operation(State* state) noexcept : state_(state) {}

  [[nodiscard]] State& state() const {
    if (state_ == nullptr) {
      detail::fail(BH_ERROR_STATE, "the operation has been awaited already");
    }
    return *state_;
  }

  template <class... Lent>
  static void BH_CALL receive(void* user, const bh_error* error, Lent... lent) noexcept {
    const auto outcome = [&]() -> Result<T> {
      if (error != nullptr) {
        return Error::from(*error);
      }
      if constexpr (std::is_void_v<T>) {
        return {};
      } else {
        return detail::Yield<T>::keep(static_cast<State*>(user)->context, lent...);
      }
    };
    complete(user, detail::result_of(outcome));
  }

  State* state_;
};

} // namespace bh

#endif
