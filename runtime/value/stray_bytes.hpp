// Strings and keys with bytes that are not text, as a file's name may have.
//
// The runtime passes them on as they are, but JSON, Python and JavaScript have no form for them.
// Data that must arrive whole is then refused. What is only shown, as the report is, gets escapes.
#pragma once

#include <string_view>

#include "base/result.hpp"

namespace bulkhead {

// Fails with BH_ERROR_CORRUPT, and a reason that names the place below `name`.
Result<void> check_all_is_text(View value, std::string_view name);

// Each such byte becomes four characters, such as `\xE9`. A key that would then be the same as
// another also gets a number, as in `\xE9 (2)`.
Value with_all_as_text(Value value);

} // namespace bulkhead
