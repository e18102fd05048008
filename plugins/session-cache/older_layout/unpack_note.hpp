// Once the single file is unpacked it no longer counts, but an older program may go on writing it.
// A note of its size and checksum at the unpacking lets each scan see that. Times and inodes would
// not do: they change when a home is copied or restored.
#pragma once

#include "session-cache/cache.hpp"
#include "session-cache/files/file_rules.hpp"

namespace bulkhead::sessions {

// `unpacked` is the version of the single file whose records have been given files.
Result<> write_unpack_note(JobFiles& disk, const Cache& cache, const FileVersion& unpacked);

// False also if there is no note or no single file, or one cannot be read. Fails only for a
// shortage.
Result<bool> single_file_changed(JobFiles& disk, Cache& cache);

} // namespace bulkhead::sessions
