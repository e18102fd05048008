// What a helper process needs of the system.
#pragma once

#include <cstdint>

#include "base/result.hpp"

namespace bulkhead::os {

extern const char* const helper_name;

// The descriptor at which a helper gets its doorbell.
inline constexpr std::uint32_t helper_channel = 3;

// The first thing that a helper does, before it has threads. From then on, when the host ends or
// tells this process to terminate, or when it ends itself, all that it has started ends too.
// Fails if no host has started it. Unless `cpu_percent` is 0, it gets that share of a core at most.
Result<void> become_helper(std::uint32_t cpu_percent);

struct ProcessUsage {
  std::uint64_t cpu_ns = 0;
  std::uint64_t memory_bytes = 0; // resident
};

// It needs no new descriptor.
ProcessUsage own_usage();

// The CPU time of all threads of another process, or 0 if that cannot be known.
std::uint64_t cpu_ns_of(std::uint32_t process);

// How many cores this process may run on.
std::uint32_t usable_cores();

// Gives back to the system what the allocator holds, and does not use.
void release_free_memory();

// Limits this process, irreversibly, to `descriptors` open files and to `memory` bytes unless that
// is 0.
Result<void> confine(std::uint32_t descriptors, std::uint64_t memory);

} // namespace bulkhead::os
