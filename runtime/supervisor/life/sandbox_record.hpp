// What the report says of a plugin's sandbox. It outlasts an instance, which a denial may have
// ended.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/result.hpp"
#include "config/protected_places.hpp"

namespace bulkhead {

struct SandboxRecord {
  struct Denial {
    std::string what;  // such as "read /etc/passwd"
    std::string grant; // the line of config; empty if none is advisable
    std::uint64_t count = 0;
  };

  Value enforced;                    // by kind of rule; null until a helper has said
  Value implied;                     // in a dry run, what it may `read` and `write` with no grant
  std::vector<ResolvedGrant> grants; // of files, as its helper has found them
  std::vector<Denial> denials;
  std::uint64_t unlisted_denials = 0;

  // Only its manifest is wanted, so no directory is made for it.
  bool dry_run = false;
};

} // namespace bulkhead
