// Bytes from the runtime as text. They come from plugins, which write what they like.
#pragma once

#include <bulkhead/value.h>

#include <optional>
#include <string>
#include <string_view>

namespace bulkhead::node {

// Valid UTF-8 that cannot steer a terminal: what could, and what is no text, is escaped, as in
// `\x1b`. Further lines are indented, so that none can pass for another's message.
std::string printable(std::string_view text);

// The same in one line.
std::string printable_name(std::string_view text);

// The error for a value with a string or a key that JavaScript cannot tell from other bytes. It
// names the place below `name`.
std::optional<bh_error> check_all_is_text(const bh_value& value, const char* name);

} // namespace bulkhead::node
