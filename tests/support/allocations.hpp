// A program that links allocations.cpp has its operators new and delete replaced.
#pragma once

#include <cstdint>

namespace bulkhead::test {

// How often this thread has called operator new, and how many blocks the process still has.
std::uint64_t allocations();
std::int64_t live_allocations();

// The most bytes that the process has had beyond those that it had at the last reset.
void reset_peak_bytes();
std::int64_t peak_bytes();

// Lets this thread allocate `skip` more times, and then fails the next `count`.
void fail_allocations(std::uint64_t skip, std::uint64_t count);

// For a benchmark, which the atomic count of live blocks would slow.
void count_only_allocations();

} // namespace bulkhead::test
