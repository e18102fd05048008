// How the broker gets at a descriptor of the plugin's, in order to connect or send with it.
//
// pidfd_getfd fetches any of them. Docker's default profile refuses that call. There the broker
// makes each socket itself, and keeps a copy for as long as it may be asked to use it.
#pragma once

#include <memory>

#include "os/posix/broker/call.hpp"

namespace bulkhead::os::broker {

class DescriptorSource : Pinned {
public:
  static std::unique_ptr<DescriptorSource> fetching();

  // With `for_sending`, a socket is needed even after it is connected. `channel` is a socket that
  // the plugin's process has from its start, or negative.
  static std::unique_ptr<DescriptorSource> keeping(bool for_sending, int channel);

  virtual ~DescriptorSource() = default;

  // Empty for a socket that is out of reach. Throws Failure for a bad number.
  virtual Descriptor copy(const Call& call, int number) = 0;

  // Gives the caller a socket that the broker has made, and returns its number there.
  virtual int hand_over(const Call& call, Descriptor socket, bool close_on_exec) {
    return call.install(socket, close_on_exec);
  }

  // After `connect` has begun, or `listen`.
  virtual void settled(const Descriptor& /*socket*/) {}

  // Closes the copies of what the plugin has closed.
  virtual void sweep() {}
};

// An option of SOL_SOCKET that is an int. Throws Failure if it is no socket.
int socket_option(const Descriptor& socket, int option);

bool is_blocking(const Descriptor& socket);

// What tells a socket from all others, or 0 if the path leads to none.
ino_t socket_at(const std::string& path);
ino_t socket_of(const Descriptor& socket);

} // namespace bulkhead::os::broker
