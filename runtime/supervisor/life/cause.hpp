// Why a plugin does not run as it should. docs/reference/report.md explains each code.
#pragma once

#include <bulkhead/cpp/report_names.hpp>

#include <string>
#include <vector>

#include "base/result.hpp"

namespace bulkhead {

using bh::CauseCode;
using bh::CausePhase;

struct Cause {
  CauseCode code;
  CausePhase phase;
  Error error;
  std::vector<std::string> backtrace{}; // of a helper that crashed
};

// The end of a helper that was not asked for.
struct Crash {
  Cause cause;
  std::uint64_t at_ns;
};

} // namespace bulkhead
