// What a helper process needs of the system.
#pragma once

#include <cstdint>

#include "base/result.hpp"
#include "os/sandbox.hpp"
#include "sandbox/warden_note.hpp"

namespace bulkhead::os {

extern const char* const helper_name;

// The descriptor at which a helper gets its doorbell.
inline constexpr std::uint32_t helper_channel = 3;

// For a plugin's process together with all that it starts. 0 is no limit.
struct TreeLimits {
  std::uint32_t cpu_percent = 0; // of one core
  std::uint64_t memory_bytes = 0;

  // For a template: how many instances it may have. Each then has `memory_bytes` to itself.
  std::uint32_t forks = 0;
};

// What a helper does before it has threads. From then on, when the host ends or tells this process
// to terminate, or when it ends itself, all that it has started ends too. Fails if no host has
// started it. `sandbox` is null, or the one that it is about to enter.
Result<void> become_helper(const TreeLimits& limits, Sandbox* sandbox);

// The same for a process that has no host, and is about to enter this sandbox.
Result<void> get_warden(Sandbox& sandbox);

// [in the warden, on any thread]
void tell_host(const WardenNote& note);

struct ProcessUsage {
  std::uint64_t cpu_ns = 0;
  std::uint64_t memory_bytes = 0; // resident
};

// It needs no new descriptor.
ProcessUsage own_usage();

// Until it calls this, a process that was forked from a helper is told that one's memory.
void measure_own_memory();

// The CPU time of all threads of a process, or 0 if that cannot be known. On Linux, 0 is this one.
std::uint64_t cpu_ns_of(std::uint32_t process);

// Of all that a process has started, and they in turn. The time includes those that were reaped.
ProcessUsage usage_below(std::uint32_t process);

// For this process and its children. Call it while no other thread reads the environment.
void set_variable(const std::string& name, const std::string& value);

// How many cores this process may run on.
std::uint32_t usable_cores();

// Gives back to the system what the allocator holds, and does not use.
void release_free_memory();

// Limits this process, irreversibly, to this many open files.
Result<void> limit_descriptors(std::uint32_t most);

} // namespace bulkhead::os
