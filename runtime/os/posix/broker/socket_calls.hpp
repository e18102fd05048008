// The broker's part of `connect` and `listen`: it makes, binds and connects a plugin's sockets.
#pragma once

#include <mutex>

#include "os/posix/broker/stand_in_sockets.hpp"
#include "sandbox/file_policy.hpp"

namespace bulkhead::os::broker {

class SocketCalls : Pinned {
public:
  // An address that the plugin may reach, in a form that keeps leading there.
  struct Destination {
    SocketAddress address;
    std::optional<HeldFile> file{}; // of a Unix socket
  };

  // Without `udp`, a plugin gets only UDP sockets that can neither send nor receive.
  SocketCalls(NetworkPolicy& network, const FilePolicy& files, DescriptorSource& source,
              StandInSockets& stand_ins, const ReportDenial& report, bool udp)
      : network_(network), files_(files), source_(source), stand_ins_(stand_ins), report_(report),
        udp_(udp) {}

  Answer make(Call& call);
  Answer make_pair(Call& call);
  Answer accept(Call& call);
  Answer connect(Call& call);
  Answer bind(Call& call);
  Answer listen(Call& call);

  // These throw Failure, and report what is not granted.
  Destination approve(const Call& call, const Descriptor& socket, const SocketAddress& address);
  [[noreturn]] void deny(const Denial& denial) const;

  [[nodiscard]] bool is_name_server(const Descriptor& socket, const SocketAddress& address) const;

private:
  Destination approve_path(const Call& call, const SocketAddress& address) const;
  Answer bind_path(const Call& call, const Descriptor& socket, const SocketAddress& address);

  NetworkPolicy& network_;
  const FilePolicy& files_;
  DescriptorSource& source_;
  StandInSockets& stand_ins_;
  const ReportDenial& report_;
  const bool udp_;
  std::mutex directory_mutex_; // for the warden's working directory and umask
};

// The address that two arguments of a call give.
SocketAddress address_in(Call& call, std::uint64_t address, std::uint64_t size);

} // namespace bulkhead::os::broker
