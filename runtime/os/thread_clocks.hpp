// The threads of this process, whoever started them, and how much each has run.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace bulkhead::os {

using ThreadId = std::uint32_t;

ThreadId own_thread_id();

// Each takes a descriptor for a moment, and gives nothing or an empty name if it fails.
std::optional<std::vector<ThreadId>> list_threads();
std::string name_of_thread(ThreadId thread);

// Far cheaper than the list. Nothing where the system has no such count.
std::optional<std::size_t> count_threads();

// A number that grows whenever the thread runs, however briefly. Nothing if the thread has ended,
// or the system's clock is too coarse for that.
std::optional<std::uint64_t> read_thread_clock(ThreadId thread);

} // namespace bulkhead::os
