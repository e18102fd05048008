// Ids that differ only in case. Where the file system ignores case, they would share one file.
#pragma once

#include "session-cache/cache.hpp"
#include "session-cache/files/file_rules.hpp"

namespace bulkhead::sessions {

// Fails with BH_ERROR_CONFLICT if the file that `id` leads to in `directory` is another id's, and
// with BH_ERROR_ARGUMENT if the system allows no file of that name.
Result<> check_spelling(JobFiles& disk, Cache& cache, const std::string& directory,
                        std::string_view id);

} // namespace bulkhead::sessions
