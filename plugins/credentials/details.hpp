// What the report says about the credentials file: names and lines, never a value.
#pragma once

#include "entries.hpp"

namespace bulkhead::credentials {

// The plugin's `details`, as docs/bundled/credentials.md lists them.
Value describe_file(const std::string& path, std::string_view bytes, const Document& document,
                    const Entries& entries);

} // namespace bulkhead::credentials
