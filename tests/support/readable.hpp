// Watches the runtime's descriptor as a host's own loop would.
#pragma once

#include <functional>

namespace bulkhead::test {

enum class PollMode { level, edge };

// The function waits up to that many milliseconds, and gives whether the descriptor is readable.
// Windows has no edges.
std::function<bool(int)> watch_readable(int descriptor, PollMode trigger);

} // namespace bulkhead::test
