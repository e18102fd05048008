// What crosses the control channel. A connection carries one request: a line of JSON. The host
// answers with lines that are each a word, a space and JSON: any number of `item` and `alive`, and
// then one `reply` or `error`. A host that has no room for a client says `full` before its `error`:
// it has not read the request, so the client may send it again.
#pragma once

#include <string>
#include <string_view>

#include "base/result.hpp"

namespace bulkhead::control {

inline constexpr std::size_t largest_request = std::size_t{1} << 20U;

inline constexpr std::string_view item_word = "item";
inline constexpr std::string_view alive_word = "alive";
inline constexpr std::string_view full_word = "full";
inline constexpr std::string_view reply_word = "reply";
inline constexpr std::string_view error_word = "error";

std::string answer_line(std::string_view word, View value);
std::string error_line(const Error& error);

// With an `error` after it, for clients that do not know the word.
std::string full_lines();

// From the JSON of an `error` line.
Error error_from(View value);

// Both ends refuse these.
Error request_too_large();
Error another_user();

} // namespace bulkhead::control
