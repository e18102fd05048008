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
    std::string fix;
    std::uint64_t count = 0;
  };

  void remember(const Denial& denial);

  // Adds the latest denials to the reason of a failure, and the last one's grant to its fix.
  void add_denials_to(Error& failure) const;

  Value enforced;                    // by kind of rule; null until a helper has said
  Value implied;                     // in a dry run, what it may `read` and `write` with no grant
  std::vector<ResolvedGrant> grants; // of files, as its helper has found them
  std::vector<Denial> denials;
  std::uint64_t unlisted_denials = 0;
  std::vector<Denial> latest_denials; // a few of this helper's, the last one first

  // Only its manifest is wanted, so no directory is made for it.
  bool dry_run = false;
};

} // namespace bulkhead
