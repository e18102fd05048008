#pragma once

#include <cstdint>

#include "os/windows/handle.hpp"

namespace bulkhead::os {

// The lifeboat's files are outside every count, as they are where it has a table of its own. They
// are known by their access: it is that of GENERIC_READ, minus the extended attributes.
inline constexpr DWORD lifeboat_reading = FILE_GENERIC_READ & ~FILE_READ_EA;

// What `descriptor_limit` says from now on. Only a helper calls this, for the process that it is.
void set_descriptor_limit(std::uint32_t limit);

} // namespace bulkhead::os
