// The seccomp filter of a sandbox: the system calls that a plugin may make, and those that go to
// the broker.
#pragma once

#include <cstdint>

#include "base/result.hpp"
#include "os/posix/descriptor.hpp"

namespace bulkhead::os {

enum class BrokerReach : std::uint8_t { none, keeps_sockets, fetches_descriptors };

// A read-only open with this as its unused `mode` goes to the broker.
inline constexpr std::uint32_t mode_that_asks_broker = 0x6268'0000;

// A sandbox's own rule for /proc/self is only for its first process. Gives a descriptor, or -1.
int open_own_proc_file(const char* path, int flags);

struct AllowedCalls {
  BrokerReach broker = BrokerReach::none;
  bool explain = false;

  // With a broker there are always stream sockets, since it decides where they lead.
  bool tcp = false;
  bool tcp_listening = false;
  bool udp = false;
  bool unix_sockets = false;
  bool spawning = false;
  bool executing = false; // without `spawning`, the broker lets the first process have one child
  bool has_instances = false; // a template forks them, and they inherit the filter

  // Set these where Landlock confines them.
  bool any_signal = false;
  bool any_truncation = false;

  [[nodiscard]] bool has_broker() const { return broker != BrokerReach::none; }
  [[nodiscard]] bool has_datagrams() const { return udp || unix_sockets; }
  [[nodiscard]] bool allows_socket(int family, int type, int protocol) const;
};

// For the calling thread, and all that it starts. With a broker, it gives the descriptor on which
// that is to listen. It fails if the kernel or this build cannot do it.
Result<Descriptor> filter_system_calls(const AllowedCalls& allowed);

} // namespace bulkhead::os
