// A record as the text of its file.
#pragma once

#include "session-cache/cache.hpp"

namespace bulkhead::sessions {

// Indented, as other programs write it. Compact if only that keeps it within `max_record_bytes`.
std::string record_text(const Cache& cache, View record);

} // namespace bulkhead::sessions
