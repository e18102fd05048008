// Changing the records of a home that has the single file.
//
// That file counts only while the records' directory has no JSON file. So the first record written
// there would hide all the others, and the last one removed would bring them all back.
#pragma once

#include "session-cache/cache.hpp"
#include "session-cache/files/file_rules.hpp"

namespace bulkhead::sessions {

// If the single file counts, gives each of its records a file, all at once or not at all. Gives
// whether it did.
Result<bool> leave_single_file(JobFiles& disk, Cache& cache, Progress& progress);

// Writes the placeholder if the single file exists and the directory has no JSON file but those of
// `leaving`, which is sorted. Call it before a removal, and with no ids after it, in case another
// process has removed the rest.
Result<> keep_single_file_hidden(JobFiles& disk, const Settings& settings,
                                 std::span<const std::string> leaving);

} // namespace bulkhead::sessions
