// What a helper's threads are doing, in the memory that it shares with its host. So the host can
// tell an idle helper from a busy one without waking it, and knows which call was running when one
// has died in a way that left it no time to say so. The host trusts it only about the helper
// itself.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "isolation/ring.hpp"

namespace bulkhead {

// A call is the id that its message had. All zeros is a helper that has done nothing yet.
struct CallBoard {
  static constexpr std::uint64_t nothing = 0;
  static constexpr std::uint64_t no_call = UINT64_MAX; // the plugin's code runs, for no known call
  static constexpr std::size_t most_jobs = 256;        // as for `max_jobs`

  std::atomic<std::uint64_t> callbacks; // how many of the plugin's have begun
  std::atomic<std::uint64_t> on_loop;
  std::atomic<std::uint64_t> running_jobs;
  std::atomic<std::uint64_t> faulted; // on the thread that has crashed

  // The host's: it wants to know where this call stands, or with `no_call` the loop.
  std::atomic<std::uint64_t> to_examine;

  std::array<std::atomic<std::uint64_t>, most_jobs> in_jobs;

  // It is on the page of the rings' states.
  static CallBoard& in(char* memory) { return *reinterpret_cast<CallBoard*>(memory + offset); }
  static constexpr std::size_t offset = 2 * sizeof(RingState);
};
static_assert(CallBoard::offset + sizeof(CallBoard) <= 4096);

} // namespace bulkhead
