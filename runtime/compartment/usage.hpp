// What a plugin has used and served, over all its instances. The report's `usage` is made from it.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <list>
#include <string>
#include <string_view>

#include "compartment/notable_calls.hpp"

namespace bulkhead {

// The upper bounds of a histogram's buckets. One more bucket has the rest.
inline constexpr std::array<std::uint64_t, 11> latency_bounds_us{
    100, 300, 1000, 3000, 10'000, 30'000, 100'000, 300'000, 1'000'000, 3'000'000, 10'000'000};

struct MethodUsage {
  std::string service;
  std::string method;
  std::uint64_t calls = 0;
  std::uint64_t errors = 0;
  std::uint64_t total_ns = 0;
  std::array<std::uint64_t, latency_bounds_us.size() + 1> latency{};

  void add(std::uint64_t elapsed_ns, bool failed) {
    std::size_t bucket = 0;
    while (bucket < latency_bounds_us.size() && elapsed_ns > latency_bounds_us[bucket] * 1000) {
      ++bucket;
    }
    ++latency[bucket];
    ++calls;
    errors += failed ? 1 : 0;
    total_ns += elapsed_ns;
  }
};

class Usage {
public:
  static constexpr std::size_t most_methods = 64;
  static constexpr std::size_t longest_method = 128;

  // The row of a method, which stays where it is. Callers choose the names, so a new one gets a row
  // only if `exists`, and within the two limits. All others share the row "(other)".
  MethodUsage& row_of(std::string_view service, std::string_view method, bool exists) noexcept;
  [[nodiscard]] bool is_shared(const MethodUsage& row) const { return &row == &others_; }

  template <class Visit> void for_each_method(Visit visit) const {
    for (const MethodUsage& row : methods_) {
      visit(row);
    }
    if (others_.calls != 0) {
      visit(others_);
    }
  }

  std::uint32_t unanswered_calls = 0; // that wait for the plugin, or that it works on
  std::uint32_t unfinished_jobs = 0;
  NotableCalls notable_calls;
  std::uint64_t helper_loop_ns = 0;
  std::uint64_t helper_cpu_ns = 0;
  std::uint32_t helper_peak_descriptors = 0;
  std::uint64_t helper_denied_descriptors = 0;
  std::atomic<std::uint64_t> job_ns = 0; // [any thread]

private:
  std::list<MethodUsage> methods_;
  MethodUsage others_{"", "(other)"};
};

} // namespace bulkhead
