// A pool's template and its instances share one filter, and so one broker. This keeps the broker
// from doing for one of them what the kernel would refuse it: to reach another.
//
// Each instance has a slot, whose number is also the name of its directory in the template's
// TMPDIR. It carries that number in two resource limits that Linux does not use. Their sum is
// fixed, and a process can only lower them, so it can lose its slot but cannot take another's.
#pragma once

#include <optional>

#include "os/posix/broker/call.hpp"

namespace bulkhead::os::broker {

// For the calling process, and for good.
bool mark_as_instance(std::uint32_t slot);

struct Instances {
  pid_t template_process = 0;
  std::uint32_t most = 0; // 0 in a sandbox that has none, where all below allow everything
  std::string temporary_directory{};

  // Only the template, as the C library does it, and only up to `most` children.
  [[nodiscard]] bool allows_fork(const Call& call) const;

  // To signal a process, or to read its files in /proc. `other` may be a thread.
  [[nodiscard]] bool allows_process(const Call& call, pid_t other) const;

  // Throws Failure for a path in the temporary directory of another.
  void check_path(const Call& call, const std::string& real) const;

  // What comes before the names of the caller's files in `temporary_directory`. Throws Failure.
  [[nodiscard]] std::string own_prefix(const Call& call) const;
};

} // namespace bulkhead::os::broker
