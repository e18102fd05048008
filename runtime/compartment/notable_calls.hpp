// A provider's slowest calls and its latest failed ones, for the report.
//
// It keeps no arguments, and no error in a plugin's words: either may hold a secret, and the report
// is stored and passed around.
#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <string>
#include <vector>

#include "base/result.hpp"

namespace bulkhead {

// A name that is kept without allocating, and cut if it is longer than an id can be.
class ShortName {
public:
  void assign(std::string_view name) { size_ = name.copy(bytes_.data(), bytes_.size()); }
  [[nodiscard]] std::string_view text() const { return {bytes_.data(), size_}; }
  [[nodiscard]] bool is_cut() const { return size_ == bytes_.size(); }

private:
  std::array<char, 129> bytes_{};
  std::size_t size_ = 0;
};

struct CallRecord {
  ShortName caller;
  ShortName service;
  ShortName method;
  std::uint64_t began_ns = 0;
  std::uint64_t waited_ns = 0;    // until the provider, or its helper, was given it
  std::uint64_t ran_ns = 0;       // from then on
  std::vector<std::string> files; // that it lent
  bh_status status = BH_OK;
  std::string reason; // only if it ended its provider

  [[nodiscard]] std::uint64_t elapsed_ns() const { return waited_ns + ran_ns; }
};

class NotableCalls {
public:
  static constexpr std::size_t most_slow = 5;
  static constexpr std::size_t most_failed = 10;

  // `describe` fills in a CallRecord, if the call is to be kept.
  template <class Describe>
  void consider(std::uint64_t elapsed_ns, const Result<void>& outcome, Describe describe) noexcept {
    const bool has_failed = !outcome && outcome.status() != BH_ERROR_CANCELLED;
    if (!has_failed && elapsed_ns < least_slow_ns_) {
      return;
    }
    try {
      CallRecord record;
      describe(record);
      keep(std::move(record), outcome, has_failed);
    } catch (const std::bad_alloc&) {
      return; // the call itself goes on
    }
  }

  [[nodiscard]] const std::vector<CallRecord>& slowest() const { return slowest_; } // slowest first
  [[nodiscard]] const std::vector<CallRecord>& failed() const { return failed_; }   // latest first

private:
  void keep(CallRecord record, const Result<void>& outcome, bool has_failed);

  std::vector<CallRecord> slowest_;
  std::vector<CallRecord> failed_;
  std::uint64_t least_slow_ns_ = 0;
};

} // namespace bulkhead
