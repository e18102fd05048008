// The index: readings kept from one run to the next, so that a boot only has to stat each file.
//
// It is a run of blocks, each with a checksum that also covers the format and the settings. Reading
// ends at the first block that does not check out. What it gives are hints, so the index may be
// missing, stale, torn or damaged, and is written without a flush or a lock.
#pragma once

#include "session-cache/files/file_rules.hpp"
#include "session-cache/memory/inventory.hpp"

namespace bulkhead::sessions {

// Fails only for a shortage.
Result<> read_index(JobFiles& disk, const Settings& settings, Inventory& inventory);

Result<> write_index(JobFiles& disk, const Settings& settings, Inventory& inventory);

} // namespace bulkhead::sessions
