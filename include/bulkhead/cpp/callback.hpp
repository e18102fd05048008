// What carries C++ through the C callbacks: an owner for each handle, and adapters that let no
// exception reach the runtime.
#ifndef BULKHEAD_CPP_CALLBACK_HPP
#define BULKHEAD_CPP_CALLBACK_HPP

#include <functional>
#include <memory>
#include <type_traits>
#include <utility>

#include "../context.h"
#include "value.hpp"

namespace bh {

namespace detail {

BH_COLD inline void give_up_over_exception(const bh_context* context) noexcept {
  if (const bh_error error = current_error().raw(); error.status != BH_ERROR_STOPPED) {
    context->give_up(context, &error);
  }
}

} // namespace detail

// Runs a callback of the plugin's. An exception from it fails the plugin, as `give_up` does, unless
// it only says that the plugin has stopped.
template <class Callback> void shield(const bh_context* context, Callback&& callback) noexcept {
  try {
    callback();
  } catch (...) {
    detail::give_up_over_exception(context);
  }
}

namespace detail {

template <class T> struct AsResult { using Type = Result<T>; };
template <class T> struct AsResult<Result<T>> { using Type = Result<T>; };

// Calls a function that returns nothing, a T or a Result<T>, and gives that or its exception.
template <class Function>
auto result_of(Function&& function) noexcept -> typename AsResult<decltype(function())>::Type {
  try {
    if constexpr (std::is_void_v<decltype(function())>) {
      function();
      return {};
    } else {
      return function();
    }
  } catch (...) {
    return current_error();
  }
}

} // namespace detail

// Releases a resource when it is destroyed.
class [[nodiscard]] Resource {
public:
  Resource() = default;

  // `state` is what the resource's callbacks need, and is kept as long as the resource.
  Resource(const bh_context* context, bh_handle handle, std::shared_ptr<void> state = {})
      : context_(context), handle_(handle), state_(std::move(state)) {}
  Resource(Resource&& other) noexcept { swap(other); }
  Resource& operator=(Resource other) noexcept {
    swap(other);
    return *this;
  }
  ~Resource() {
    if (handle_ != BH_NO_HANDLE) {
      context_->release(context_, handle_);
    }
  }

  explicit operator bool() const noexcept { return handle_ != BH_NO_HANDLE; }
  [[nodiscard]] bh_handle handle() const noexcept { return handle_; }

protected:
  // Throws if this object is empty or was moved from.
  [[nodiscard]] const bh_context* owner() const {
    if (context_ == nullptr) {
      detail::fail(BH_ERROR_STALE, "the resource is empty, or was moved from");
    }
    return context_;
  }

private:
  void swap(Resource& other) noexcept {
    std::swap(context_, other.context_);
    std::swap(handle_, other.handle_);
    state_.swap(other.state_);
  }

  const bh_context* context_ = nullptr;
  bh_handle handle_ = BH_NO_HANDLE;
  std::shared_ptr<void> state_;
};

// A callback that runs many times. It may release its own resource while it runs.
template <class... Arguments>
class Listener : public std::enable_shared_from_this<Listener<Arguments...>> {
public:
  Listener(const bh_context* context, std::function<void(Arguments...)> function)
      : context_(context), function_(std::move(function)) {}

  static void BH_CALL call(void* user, Arguments... arguments) noexcept {
    const auto self = static_cast<Listener*>(user)->weak_from_this().lock();
    shield(self->context_, [&] { self->function_(arguments...); });
  }

private:
  const bh_context* context_;
  std::function<void(Arguments...)> function_;
};

// The `done` of an operation. It hands `Done` a Result of what the operation yields: void, View for
// a value, Resource for a handle, or the C type itself. If the operation yields several values,
// `Done` gets a Result<void> and then those values.
template <class Done> struct Completion {
  const bh_context* context;
  Done done;

  // With `?:` in its place, GCC 12 warns that the result may be uninitialised.
  template <class T, class Make> static Result<T> outcome(const bh_error* error, Make make) {
    if (error != nullptr) {
      return Result<T>(Error::from(*error));
    }
    return Result<T>(make());
  }

  template <class... Yield>
  static void BH_CALL call(void* user, const bh_error* error, Yield... yield) noexcept {
    const std::unique_ptr<Completion> self(static_cast<Completion*>(user));
    shield(self->context, [&] {
      if constexpr (sizeof...(Yield) == 1) {
        using Type = decltype(self->wrap(yield...));
        self->done(outcome<Type>(error, [&] { return self->wrap(yield...); }));
      } else {
        self->done(outcome<void>(error, [] { return Result<void>(); }), yield...);
      }
    });
  }

  // The `done` of `watch` in ext/fs.h. Its `changed` receives the same `user`, so this object has
  // to last as long as the watch.
  static void BH_CALL call_for_watch(void* user, const bh_error* error, bh_handle watch) noexcept {
    std::unique_ptr<Completion> owned(static_cast<Completion*>(user));
    const bh_context* const owner = owned->context;
    shield(owner, [&] {
      const std::shared_ptr<Completion> self = std::move(owned);
      self->done(error != nullptr ? Result<Resource>(Error::from(*error))
                                  : Result<Resource>(Resource(owner, watch, self)));
    });
  }

  View wrap(const bh_value* value) const { return value; }
  Resource wrap(bh_handle handle) const { return {context, handle}; }
  template <class Other> Other wrap(Other other) const { return other; }
};

} // namespace bh

#endif
