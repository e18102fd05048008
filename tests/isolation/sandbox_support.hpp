// For tests that need a sandbox, on POSIX.
#pragma once

#include "isolation/probe_host.hpp"
#include "os/posix/sandbox/landlock.hpp"
#include "support/platform.hpp"

namespace bulkhead::test {

inline boost::unit_test::precondition needs_landlock(int version) {
  return skipped_when([version] { return emulated || os::landlock::version() < version; },
                      "it needs seccomp, and version " + std::to_string(version) + " of Landlock");
}

} // namespace bulkhead::test
