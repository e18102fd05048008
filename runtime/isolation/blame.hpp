// Tells the callers of a helper that has died what became of their calls, and which was to blame.
#pragma once

#include "isolation/call_board.hpp"
#include "supervisor/life/plugin.hpp"

namespace bulkhead {

// The calls that the board shows as running: the one that faulted, if it says which.
std::vector<std::uint64_t> running_calls(const CallBoard& board);

struct Blame {
  Cause cause;        // of the plugin; its reason is one line
  std::string report; // lines that a sanitizer or an interpreter has printed about it
  std::vector<std::uint64_t> suspects; // if empty, nothing is known

  // Whether the calls that it had are all known to have begun, as in a pool.
  bool all_have_begun = false;

  // A signal from outside is no call's fault, unless that call was running.
  bool may_be_from_outside = false;

  // Fails each call that the plugin has not answered.
  void fail_calls_of(Plugin& plugin) const;
};

// BH_ERROR_HUNG or BH_ERROR_CRASHED.
bh_status status_of_culprit(CauseCode code);

} // namespace bulkhead
