#include "support/allocations.hpp"

#include <atomic>
#include <cstdlib>
#include <malloc.h>
#include <new>

namespace {

thread_local std::uint64_t allocation_count = 0;
thread_local std::uint64_t first_failure = 0;
thread_local std::uint64_t failures = 0;
std::atomic<std::int64_t> live_count = 0;
std::atomic<std::int64_t> live_bytes = 0;
std::atomic<std::int64_t> bytes_at_reset = 0;
std::atomic<std::int64_t> most_bytes = 0;
std::atomic<bool> counts_bytes = false;
std::atomic<bool> counts_blocks = true;

void count_block(void* block, int change) {
  if (!counts_blocks.load(std::memory_order_relaxed)) {
    return;
  }
  live_count.fetch_add(change, std::memory_order_relaxed);
  if (!counts_bytes.load(std::memory_order_relaxed)) {
    return;
  }
#ifdef _WIN32
  const std::int64_t bytes = change * static_cast<std::int64_t>(_msize(block));
#else
  const std::int64_t bytes = change * static_cast<std::int64_t>(malloc_usable_size(block));
#endif
  const std::int64_t now = live_bytes.fetch_add(bytes, std::memory_order_relaxed) + bytes;
  if (now > most_bytes.load(std::memory_order_relaxed)) {
    most_bytes.store(now, std::memory_order_relaxed);
  }
}

} // namespace

void bulkhead::test::count_only_allocations() {
  counts_blocks = false;
}

void bulkhead::test::reset_peak_bytes() {
  counts_bytes = true;
  most_bytes = bytes_at_reset = live_bytes.load();
}

std::int64_t bulkhead::test::peak_bytes() {
  return most_bytes - bytes_at_reset;
}

void bulkhead::test::fail_allocations(std::uint64_t skip, std::uint64_t count) {
  first_failure = allocation_count + skip;
  failures = count;
}

std::uint64_t bulkhead::test::allocations() {
  return allocation_count;
}

std::int64_t bulkhead::test::live_allocations() {
  return live_count;
}

[[gnu::noinline]] void* operator new(std::size_t size, const std::nothrow_t&) noexcept {
  if (allocation_count++ - first_failure < failures) {
    return nullptr;
  }
  void* const block = std::malloc(size != 0 ? size : 1);
  if (block != nullptr) {
    count_block(block, 1);
  }
  return block;
}

[[gnu::noinline]] void operator delete(void* block) noexcept {
  if (block != nullptr) {
    count_block(block, -1);
  }
  std::free(block);
}

void* operator new(std::size_t size) {
  if (void* block = operator new(size, std::nothrow)) {
    return block;
  }
  throw std::bad_alloc();
}

void* operator new[](std::size_t size) {
  return operator new(size);
}

void* operator new[](std::size_t size, const std::nothrow_t&) noexcept {
  return operator new(size, std::nothrow);
}

void operator delete(void* block, std::size_t) noexcept {
  operator delete(block);
}

void operator delete[](void* block) noexcept {
  operator delete(block);
}

void operator delete[](void* block, std::size_t) noexcept {
  operator delete(block);
}
