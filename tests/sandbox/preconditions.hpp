// For tests that need a sandbox, on POSIX.
#pragma once

#include <sys/utsname.h>

#include <cstdio>

#include "isolation/probe_host.hpp"
#include "os/posix/sandbox/landlock.hpp"
#include "support/platform.hpp"

namespace bulkhead::test {

inline boost::unit_test::precondition needs_landlock(int version) {
  return skipped_when([version] { return emulated || os::landlock::version() < version; },
                      "it needs seccomp, and version " + std::to_string(version) + " of Landlock");
}

inline boost::unit_test::precondition needs_broker() {
  const auto is_lacking = [] {
    utsname system{};
    ::uname(&system);
    std::pair version(0, 0);
    std::sscanf(system.release, "%d.%d", &version.first, &version.second);
    return emulated || os::landlock::version() == 0 || version < std::pair(5, 19);
  };
  return skipped_when(is_lacking, "it needs Linux 5.19, with seccomp and Landlock");
}

} // namespace bulkhead::test
