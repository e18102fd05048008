// Reading a file whole, and replacing it whole. [lifeboat]
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/sha256.hpp"
#include "lock/protocol.hpp"

namespace bulkhead::lock {

// All zero for a file that does not exist.
using Version = Digest;

struct Snapshot {
  std::optional<os::raw::Facts> facts; // nothing if the file does not exist
  std::string content;
  Version version{};
};

// Takes no lock. BH_ERROR_TOO_LARGE past `max_size`.
Result<Snapshot> read_whole(const std::string& path, std::size_t max_size);

// Whatever fails or crashes, the file is the old one or the new one. After success it is the new
// one even if the power fails. BH_ERROR_CONFLICT if it is not at `expected`, or the lock was lost.
Result<> replace_whole(const Lock& lock, const Version& expected, std::string_view content);

} // namespace bulkhead::lock
