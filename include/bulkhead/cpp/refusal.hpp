// Why the runtime refused a function.
//
// A C function of a context returns only a status, and the runtime logs the reason. The wrapper
// knows which function it called, so its exception names that function and the rule that was
// broken.
#ifndef BULKHEAD_CPP_REFUSAL_HPP
#define BULKHEAD_CPP_REFUSAL_HPP

#include <cstdint>
#include <string>
#include <string_view>

#include "../context.h"
#include "result.hpp"

namespace bh::detail {

inline std::string_view refusal_reason(std::string_view function, bh_status status) {
  struct Rule {
    const char* function_prefix;
    bh_status status;
    const char* reason;
  };
  // The first rule that fits counts.
  const Rule rules[] = {
      {"call", BH_ERROR_TOO_LARGE, "the name of a service or method has at most 1,024 bytes"},
      {"call", BH_ERROR_OVERFLOW, "256 MiB of calls, or 65,536 operations, are under way already"},
      {"publish", BH_ERROR_ARGUMENT,
       "a topic has from 1 to 1,024 bytes and no `*`, and does not begin with `bulkhead.`"},
      {"publish", BH_ERROR_DENIED, "topics that begin with `bulkhead.` are the runtime's alone"},
      {"subscribe", BH_ERROR_ARGUMENT,
       "a topic has from 1 to 1,024 bytes, and `*` may only end it"},
      {"datagram.receive", BH_ERROR_ARGUMENT, "the socket only sends, or `max_size` is 0"},
      {"datagram.send", BH_ERROR_ARGUMENT,
       "a socket that is bound needs a numeric address, and one that is connected takes none"},
      {"datagram.send", BH_ERROR_OVERFLOW,
       "over 16 MiB would wait to be sent, or 65,536 operations are under way already"},
      {"datagram.send", BH_ERROR_TOO_LARGE, "a datagram may have at most 256 KiB"},
      {"datagram.local_address", BH_ERROR_ARGUMENT, "a Unix socket has none"},
      {"datagram.", BH_ERROR_ARGUMENT,
       "it needs a host and a port of at most 65535, or a path and a mode of at most 0777"},
      {"fs.open", BH_ERROR_ARGUMENT, "the flags are not a valid set of BH_OPEN flags"},
      {"fs.", BH_ERROR_ARGUMENT, "a flag is unknown"},
      {"fs.", BH_ERROR_TOO_LARGE, "one read or write is limited to 64 MiB"},
      {"items.", BH_ERROR_STATE, "the call sends no items, or has finished them"},
      {"items.", BH_ERROR_STALE, "the call has ended"},
      {"items.", BH_ERROR_OVERFLOW, "256 MiB of items wait in the caller's streams already"},
      {"lock.acquire", BH_ERROR_ARGUMENT,
       "the path must end in the name of a file, and the flags must be known"},
      {"lock.", BH_ERROR_ARGUMENT, "the path must end in the name of a file"},
      {"lock.", BH_ERROR_TOO_LARGE, "a file may have at most 64 MiB"},
      {"net.", BH_ERROR_ARGUMENT, "it needs a host, and a port of at most 65535"},
      {"quota.try_lease", BH_ERROR_QUOTA, "too little of the plugin's reserve is unused"},
      {"report.set_details", BH_ERROR_ARGUMENT, "details must be a map"},
      {"lending.open", BH_ERROR_ARGUMENT, "the value is not a lent file"},
      {"report.set_details", BH_ERROR_TOO_LARGE, "details may have at most 1 MiB"},
      {"spawn.start", BH_ERROR_ARGUMENT,
       "it needs a program, known flags, and valid descriptors with distinct numbers below 64"},
      {"spawn.signal", BH_ERROR_ARGUMENT, "the signal is none of the BH_SIGNAL_ values"},
      {"stream.read", BH_ERROR_ARGUMENT, "the stream is for writing only, or `max_size` is 0"},
      {"stream.write", BH_ERROR_OVERFLOW,
       "over 64 MiB would wait to be written, or 65,536 operations are under way already"},
      {"stream.", BH_ERROR_STATE, "the stream is not open for writing"},
      {"timer.every", BH_ERROR_ARGUMENT, "the period must be at least 1 ms"},
      {"unix.peer", BH_ERROR_ARGUMENT, "it is not the connection of a Unix socket"},
      {"unix.", BH_ERROR_ARGUMENT, "it needs a path, and a mode of at most 0777"},
      {"bh_test_advance", BH_ERROR_STATE,
       "it needs a stopped clock, and cannot be called inside a callback"},
      {"bh_runtime_join", BH_ERROR_STATE, "the loop has no thread of its own"},
      {"bh_runtime_join", BH_ERROR_WRONG_THREAD, "it was called on the loop thread"},
      {"bh_runtime_run", BH_ERROR_STATE,
       "it needs a runtime that has been started, and cannot be called inside a callback"},
      {"bh_runtime_", BH_ERROR_STATE, "it cannot be called inside a callback"},
      {"", BH_ERROR_WRONG_THREAD, "it was called off the loop thread"},
      {"", BH_ERROR_STOPPED, "its caller has stopped"},
      {"", BH_ERROR_STALE, "the handle has ended, or is of another kind or owner"},
      {"", BH_ERROR_OVERFLOW, "a queue is full, such as that of 65,536 operations and resources"},
      {"", BH_ERROR_MEMORY, "out of memory"}};
  for (const Rule& rule : rules) {
    if (rule.status == status && function.starts_with(rule.function_prefix)) {
      return rule.reason;
    }
  }
  return "the log says why";
}

// `function` is a name such as "fs.read_file", or empty if it is unknown. `value` is the value that
// the function was given, if any: the runtime can say what is wrong with that.
BH_COLD inline Error refusal(const bh_context* context, bh_status status, std::string_view function,
                             const bh_value* value = nullptr) {
  std::string reason(refusal_reason(function, status));
  if (value != nullptr && (status == BH_ERROR_ARGUMENT || status == BH_ERROR_TOO_LARGE)) {
    bh_value* copy = nullptr;
    if (bh_error fault; context->value_copy(value, &copy, &fault) == status) {
      reason = Error::from(fault).reason;
    }
    context->value_free(copy);
  }
  Error error{status, "the runtime refused", "", status == BH_ERROR_OVERFLOW};
  if (!function.empty()) {
    error.reason.append(" `").append(function).append("`");
  }
  error.reason.append(": ").append(context->status_name(status)).append(": ").append(reason);
  return error;
}

inline void check(const bh_context* context, bh_status status, std::string_view function,
                  const bh_value* value = nullptr) {
  if (status != BH_OK) {
    fail(refusal(context, status, function, value));
  }
}

// The size of a buffer, as the C functions take it.
inline std::uint32_t size32(std::size_t size) {
  if (size > UINT32_MAX) {
    throw Exception(BH_ERROR_TOO_LARGE, "one read or write is limited to 4 GiB");
  }
  return static_cast<std::uint32_t>(size);
}

} // namespace bh::detail

#endif
