// A summary in memory and in the index: its fields in order, each a type byte and its contents.
#pragma once

#include "session-cache/settings.hpp"

namespace bulkhead::sessions {

inline constexpr std::size_t max_field_bytes = 4096;

// Appends a scalar. A longer string than max_field_bytes is cut between two characters.
void pack_field(View scalar, std::string& packed);

// Takes the first field off `packed`. Past the end, every field is null.
View unpack_field(std::string_view& packed);

} // namespace bulkhead::sessions
