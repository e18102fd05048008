// A *stand-in* takes the place of a plugin's UDP socket that is aimed at a name server, or at an
// address that a resolver only probes. It is one end of a socket pair, whose other end is the
// broker's. So it can reach nothing else, and its use needs no further check.
#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "os/posix/broker/descriptor_source.hpp"
#include "os/posix/broker/name_server.hpp"
#include "os/posix/broker/socket_address.hpp"

namespace bulkhead::os::broker {

class StandInSockets : Pinned {
public:
  struct StandIn {
    Descriptor far_end;
    int domain;
    bool blocks;
    SocketAddress own;  // as the real socket would have had it
    SocketAddress peer; //
  };
  using Shared = std::shared_ptr<const StandIn>;

  StandInSockets(NetworkPolicy& policy, DescriptorSource& source, const ReportDenial& report)
      : policy_(policy), source_(source), report_(report), names_(policy, report) {}

  [[nodiscard]] NameServer& names() { return names_; }

  // Null unless the call's first argument is a stand-in.
  Shared find(const Call& call);

  // Puts one in place of the call's first argument. Throws Failure as `connect` would fail.
  Shared replace(const Call& call, int domain, bool blocks, const SocketAddress& peer);

  // A datagram that the plugin has sent with it.
  void deliver(const Shared& stand_in, std::string_view datagram);

  // Resolvers check these addresses, which a socket pair does not have.
  Answer get_own_address(Call& call);
  Answer receive_from(Call& call);
  Answer receive_message(Call& call);

private:
  void serve(ino_t identity, const Shared& stand_in);

  NetworkPolicy& policy_;
  DescriptorSource& source_;
  const ReportDenial& report_;
  NameServer names_;
  BoundedThreads threads_{"bh-stand-in", 512};

  std::mutex mutex_;
  std::map<ino_t, Shared> open_; // guarded by mutex_
};

// Stores it as `getsockname` does, at a buffer and the place of that buffer's size.
void store_address(Call& call, std::uint64_t buffer, std::uint64_t size,
                   const SocketAddress& address);

} // namespace bulkhead::os::broker
