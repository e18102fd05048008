// Sends for a plugin wherever the message could carry an address. The filter cannot see the one in
// `sendmsg`, so a plugin that has real datagram sockets makes each `sendmsg` through here.
#pragma once

#include <sys/uio.h>

#include "os/posix/broker/socket_calls.hpp"

namespace bulkhead::os::broker {

class SendCalls : Pinned {
public:
  SendCalls(SocketCalls& sockets, DescriptorSource& source, StandInSockets& stand_ins)
      : sockets_(sockets), source_(source), stand_ins_(stand_ins) {}

  Answer send_to(Call& call);
  Answer send_message(Call& call);
  Answer send_messages(Call& call);

private:
  struct Message {
    SocketAddress to; // empty for the socket's peer
    std::vector<iovec> parts;
    std::string control;
    int flags;
  };

  static Message message_at(Call& call, std::uint64_t header, int flags);
  Answer send(Call& call, const Message& message);
  Answer transmit(Call& call, const Descriptor& socket, const Message& message);

  SocketCalls& sockets_;
  DescriptorSource& source_;
  StandInSockets& stand_ins_;
};

} // namespace bulkhead::os::broker
