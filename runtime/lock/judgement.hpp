// When a lock may be taken over: the rules alone, without a disk or a clock.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "os/raw_file.hpp"
#include "os/raw_process.hpp"

namespace bulkhead::lock {

using Duration = std::chrono::nanoseconds;

inline constexpr Duration default_grace = std::chrono::seconds(1);

// The grace where the system cannot say whether a writer still has the marker open.
inline constexpr Duration grace_without_leases = std::chrono::seconds(60);

// What Bulkhead writes into a claim.
inline constexpr std::string_view own_claim = "bulkhead\n";

// No more of a marker is read. Whatever is longer is someone's data.
inline constexpr std::size_t longest_marker = std::size_t{64} * 1024;

// `<file>.lock` is also what Bundler, Pipenv and others call their lists of packages. So what a
// file of that name holds decides what may be done to it.
enum class Content {
  pid,    // "<pid>\n"
  debris, // what a crash leaves of that: nothing, NULs, or the first digits
  scrap,  // a few bytes that may be a garbled marker or a note of someone's, so a copy is kept
  data    // never touched
};
Content classify(std::string_view content);

// What is known of a marker, or of a claim.
struct Evidence {
  bool flocked = false;
  bool ours = false; // the guard's note names it, or it is a claim of Bulkhead's
  std::string content{};
  std::int64_t modified_ns = 0;
  Duration age{};                  // by its time stamp
  Duration watched{};              // for how long it has been seen unchanged
  os::raw::ProcessFacts process{}; // the one that `content` names, if any
  os::raw::Writers writers = os::raw::Writers::unknown;
};

enum class Judgement {
  // Live.
  flocked,
  process_alive,
  within_grace,
  being_written,
  holds_data,
  // Stale.
  holder_died,
  process_gone,
  pid_reused,
  never_filled,
};

// The PID in "<pid>\n". Nothing for any other content.
std::optional<std::uint32_t> pid_in(std::string_view content);

Judgement judge(const Evidence& evidence, Duration grace);

inline bool is_stale(Judgement judgement) {
  return judgement >= Judgement::holder_died;
}

// For a person, such as "is held by process 41 (node), 3 s old".
std::string describe_live(const Evidence& evidence, Judgement judgement);

// Such as "an empty x.lock, 7 days old".
std::string describe_stale(const Evidence& evidence, Judgement judgement, std::string_view name);

} // namespace bulkhead::lock
