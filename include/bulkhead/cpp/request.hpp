// Requests and calls, as a plugin or a host that provides a service receives them. [loop thread]
#ifndef BULKHEAD_CPP_REQUEST_HPP
#define BULKHEAD_CPP_REQUEST_HPP

#include <cstddef>
#include <string>
#include <string_view>

#include "context.hpp"
#include "conversion.hpp"

namespace bh {

// Something to answer, now or later. Copy it into a lambda to answer later.
class Request {
public:
  Request(Context context, bh_handle handle) : context_(context.raw()), handle_(handle) {}

  [[nodiscard]] bh_handle handle() const noexcept { return handle_; }
  [[nodiscard]] Context context() const noexcept { return context_; }

  // Each returns whether anyone was still waiting.
  bool reply(View value = {}) const noexcept {
    return context_->reply(context_, handle_, value.raw()) == BH_OK;
  }
  template <class T>
  requires(!std::is_convertible_v<const T&, View>) bool reply(const T& value) const {
    return reply(to_value(value));
  }
  bool fail(const Error& error) const noexcept {
    const bh_error raw = error.raw();
    return context_->fail(context_, handle_, &raw) == BH_OK;
  }

  // Replies with the value of a Result, or fails with its error.
  template <class T> bool answer(const Result<T>& result) const {
    if (!result) {
      return fail(result.error());
    }
    if constexpr (std::is_void_v<T>) {
      return reply();
    } else {
      return reply(*result);
    }
  }

  // Runs `body`. Its exception fails this request, or the plugin if that has been answered.
  template <class Body> void attempt(Body&& body) const noexcept {
    try {
      body();
    } catch (...) {
      fail_with_exception();
    }
  }

private:
  BH_COLD void fail_with_exception() const noexcept {
    if (!fail(current_error())) {
      detail::give_up_over_exception(context_);
    }
  }

  const bh_context* context_;
  bh_handle handle_;
};

// A call of a service. It is borrowed until `serve` returns; its `request` may be kept.
struct Call {
  Request request;
  std::string_view caller;
  std::string_view service;
  std::string_view method;
  View arguments;
  std::uint32_t timeout_ms;
  std::uint32_t flags;        // such as BH_REQUEST_TAKES_ITEMS
  std::uint64_t caller_flags; // such as BH_CALLER_SANDBOXED
  std::uint32_t version;      // of the service

  Call(Context context, const bh_request& raw)
      : request(context, raw.handle), caller(raw.caller), service(raw.service), method(raw.method),
        arguments(raw.arguments), timeout_ms(raw.timeout_ms), flags(raw.flags),
        caller_flags(raw.size >= sizeof raw ? raw.caller_flags : 0),
        version(raw.size >= sizeof raw ? raw.version : 0) {}

  BH_COLD void fail_unknown_method(std::string fix = {}) const {
    Error error{BH_ERROR_UNSUPPORTED, "the service `", std::move(fix)};
    error.reason.append(service).append("` has no method `").append(method).append("`");
    request.fail(error);
  }
};

} // namespace bh

#endif
