// Moving a file so that none is ever overwritten, whatever other processes do meanwhile.
#pragma once

#include "session-cache/files/file_rules.hpp"

namespace bulkhead::sessions {

// Both give false if the file stays or another process has moved it first, and throw for an error.
// A kill at any point leaves one whole file or two.

// The file stays if `to` is taken.
bool move_unless_taken(JobFiles& disk, const Settings& settings, const std::string& from,
                       const std::string& to);

// A file that is at `to` already becomes `<to>.bak.<n>`. If that name is too long, it moves into
// the directory `bak.<n>`.
bool move_and_keep_earlier(JobFiles& disk, const Settings& settings, const std::string& from,
                           const std::string& to);

} // namespace bulkhead::sessions
