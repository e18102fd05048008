// Failures in C++: values where they are expected, an exception where they are not.
#ifndef BULKHEAD_CPP_RESULT_HPP
#define BULKHEAD_CPP_RESULT_HPP

#include <cstddef>
#include <exception>
#include <new>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "../status.h"

// For code that runs once, or only after a failure. It is then neither inlined nor optimised for
// speed, which is most of what a small plugin's compiler would spend its time on.
#if defined(__GNUC__) || defined(__clang__)
#define BH_COLD [[gnu::cold, gnu::noinline]]
#define BH_NOT_INLINED [[gnu::noinline]]
#define BH_FUNCTION_NAME __PRETTY_FUNCTION__
#else
#define BH_COLD
#define BH_NOT_INLINED
#define BH_FUNCTION_NAME __FUNCSIG__
#endif

namespace bh {

// bh_error, with strings.
struct Error {
  bh_status status = BH_ERROR_FAILED;
  std::string reason{};
  std::string fix{};
  bool retryable = false;

  BH_COLD static Error from(const bh_error& raw) {
    return {raw.status, read(raw.reason, sizeof raw.reason), read(raw.fix, sizeof raw.fix),
            raw.retryable != 0};
  }

  // Text that does not fit is cut between two characters.
  [[nodiscard]] BH_COLD bh_error raw() const noexcept {
    bh_error raw{};
    raw.status = status;
    raw.retryable = retryable ? 1 : 0;
    write(reason, raw.reason, sizeof raw.reason);
    write(fix, raw.fix, sizeof raw.fix);
    return raw;
  }

  // Fills a C out-parameter, which may be null, and gives the status to return with it.
  bh_status store(bh_error* out) const noexcept {
    if (out != nullptr) {
      *out = raw();
    }
    return status;
  }

private:
  static std::string read(const char* field, std::size_t capacity) {
    const std::string_view text(field, capacity);
    return std::string(text.substr(0, text.find('\0')));
  }

  static void write(std::string_view text, char* field, std::size_t capacity) noexcept {
    std::size_t size = text.size() < capacity ? text.size() : capacity - 1;
    while (size > 0 && size < text.size() && (text[size] & 0xC0) == 0x80) {
      --size;
    }
    text.copy(field, size);
  }
};

// Thrown when an operation is refused, or when a failed Result is read. Throw it yourself to fail a
// constructor or a request with a status of your choice.
class Exception : public std::exception {
public:
  BH_COLD explicit Exception(Error error) : error_(std::move(error)) {}
  BH_COLD Exception(bh_status status, std::string reason, std::string fix = {})
      : error_{status, std::move(reason), std::move(fix)} {}

  [[nodiscard]] const char* what() const noexcept override { return error_.reason.c_str(); }
  [[nodiscard]] const Error& error() const noexcept { return error_; }

private:
  Error error_;
};

// The exception that is being handled, as an Error. Call it inside `catch`.
BH_COLD inline Error current_error() noexcept {
  try {
    try {
      throw;
    } catch (const Exception& exception) {
      return exception.error();
    } catch (const std::bad_alloc&) {
      throw;
    } catch (const std::exception& exception) {
      return {BH_ERROR_EXCEPTION, std::string("uncaught exception: ") + exception.what()};
    } catch (...) {
      return {BH_ERROR_EXCEPTION, "uncaught exception of an unknown type"};
    }
  } catch (...) {
    return {BH_ERROR_MEMORY, "out of memory"}; // short enough to need no allocation
  }
}

template <class T = void> class Result;

namespace detail {

[[noreturn]] BH_COLD inline void fail(bh_status status, const char* reason, const char* fix = "") {
  throw Exception(status, reason, fix);
}

[[noreturn]] BH_COLD inline void fail(const Error& error) {
  throw Exception(error);
}

// What a Result<T> stores, and what `->` on a temporary one points to: T, or a subclass of it.
template <class T> struct Stored { using Type = T; };

} // namespace detail

// Success (`return {};`), or an Error.
template <> class [[nodiscard]] Result<void> {
public:
  // With `= default`, each `return {};` would first fill the room for the Error with zeros.
  constexpr Result() noexcept {} // NOLINT(modernize-use-equals-default)
  Result(Error error) : error_(std::move(error)) {}

  explicit operator bool() const noexcept { return !error_; }
  [[nodiscard]] const Error& error() const { return error_.value(); }
  [[nodiscard]] bh_status status() const noexcept { return error_ ? error_->status : BH_OK; }

  // Throws the error, if there is one.
  void check() const {
    if (error_) {
      detail::fail(*error_);
    }
  }
  void operator*() const { check(); }

private:
  std::optional<Error> error_;
};

// A T, or an Error. Reading the T of a failure throws the error.
template <class T> class [[nodiscard]] Result : private Result<void> {
  using Stored = typename detail::Stored<T>::Type;

public:
  template <class From = T>
  requires(std::is_convertible_v<From, T> && !std::is_same_v<std::remove_cvref_t<From>, Error> &&
           !std::is_same_v<std::remove_cvref_t<From>, Result>)
      // NOLINTNEXTLINE(bugprone-forwarding-reference-overload): the constraint rules that out
      Result(From&& value)
      : value_(std::in_place, std::forward<From>(value)) {}
  Result(Error error) : Result<void>(std::move(error)) {}

  using Result<void>::operator bool;
  using Result<void>::check;
  using Result<void>::error;
  using Result<void>::status;

  T& operator*() & { return check(), *value_; }
  const T& operator*() const& { return check(), *value_; }
  T operator*() && { return check(), std::move(*value_); }
  T* operator->() & { return &**this; }
  const T* operator->() const& { return &**this; }
  Stored* operator->() && { return check(), &*value_; }

private:
  std::optional<Stored> value_;
};

} // namespace bh

#endif
