#include "os/posix/broker/send_calls.hpp"

#include <poll.h>

#include <climits>
#include <csignal>
#include <numeric>

#include "os/posix/broker/control_messages.hpp"
#include "os/posix/kernel.hpp"

namespace bulkhead::os::broker {
namespace {

// The most that is copied at once. It is more than the default size of a Unix socket's buffer.
constexpr std::size_t largest_piece = std::size_t{256} * 1024;
constexpr std::size_t largest_control = 4096;
constexpr std::uint64_t most_messages_at_once = 64;
constexpr int sends_without_copy = 0x4000000; // MSG_ZEROCOPY

std::string gather(Call& call, const std::vector<iovec>& parts, std::size_t from) {
  std::string bytes;
  for (const iovec& part : parts) {
    const std::size_t skipped = std::min(from, part.iov_len);
    from -= skipped;
    bytes += call.read(reinterpret_cast<std::uint64_t>(part.iov_base) + skipped,
                       std::min(part.iov_len - skipped, largest_piece - bytes.size()));
  }
  return bytes;
}

std::size_t size_of(const std::vector<iovec>& parts) {
  return std::accumulate(
      parts.begin(), parts.end(), std::size_t{0}, [](std::size_t sum, const iovec& part) {
        return std::min<std::size_t>(sum + std::min<std::size_t>(part.iov_len, INT_MAX), INT_MAX);
      });
}

} // namespace

SendCalls::Message SendCalls::message_at(Call& call, std::uint64_t header, int flags) {
  const auto given = call.read_as<msghdr>(header);
  const auto count = static_cast<std::size_t>(given.msg_iovlen);
  if (count > IOV_MAX || given.msg_controllen > largest_control) {
    throw Failure{count > IOV_MAX ? EMSGSIZE : ENOBUFS};
  }
  Message message{
      address_in(call, reinterpret_cast<std::uint64_t>(given.msg_name),
                 given.msg_name != nullptr ? given.msg_namelen : 0),
      std::vector<iovec>(count),
      call.read(reinterpret_cast<std::uint64_t>(given.msg_control), given.msg_controllen), flags};
  call.read(reinterpret_cast<std::uint64_t>(given.msg_iov), count * sizeof(iovec))
      .copy(reinterpret_cast<char*>(message.parts.data()), count * sizeof(iovec));
  return message;
}

Answer SendCalls::send_to(Call& call) {
  return send(call, {address_in(call, call.argument(4), call.argument(5)),
                     {{reinterpret_cast<void*>(call.argument(1)), call.argument(2)}},
                     {},
                     call.integer(3)});
}

Answer SendCalls::send_message(Call& call) {
  return send(call, message_at(call, call.argument(1), call.integer(2)));
}

// As in the kernel, a failure counts only if no message has gone before it.
Answer SendCalls::send_messages(Call& call) {
  const std::uint64_t count = std::min<std::uint64_t>(call.integer(2), most_messages_at_once);
  for (std::uint64_t index = 0; index < count; ++index) {
    const std::uint64_t entry = call.argument(1) + index * sizeof(mmsghdr);
    Answer answer;
    try {
      answer = send(call, message_at(call, entry, call.integer(3)));
    } catch (const Failure& failure) {
      answer = Answer::error(failure.code);
    }
    if (answer.result < 0) {
      return index == 0 ? answer : Answer::of(static_cast<long>(index));
    }
    call.write_as(entry + offsetof(mmsghdr, msg_len), static_cast<unsigned>(answer.result));
  }
  return Answer::of(static_cast<long>(count));
}

Answer SendCalls::send(Call& call, const Message& message) {
  StandInSockets::Shared stand_in = stand_ins_.find(call);
  if (!stand_in) {
    const Descriptor socket = source_.copy(call, call.integer(0));
    if (!socket || (message.flags & sends_without_copy) != 0) {
      return Answer::error(EOPNOTSUPP);
    }
    if (!sockets_.is_name_server(socket, message.to)) {
      return transmit(call, socket, message);
    }
    stand_in =
        stand_ins_.replace(call, socket_option(socket, SO_DOMAIN), is_blocking(socket), message.to);
  }
  const std::string datagram = gather(call, message.parts, 0);
  stand_ins_.deliver(stand_in, datagram);
  return Answer::of(static_cast<long>(datagram.size()));
}

Answer SendCalls::transmit(Call& call, const Descriptor& socket, const Message& message) {
  const int type = socket_option(socket, SO_TYPE);
  const std::size_t size = size_of(message.parts);
  if (type != SOCK_STREAM && size > largest_piece) {
    return Answer::error(EMSGSIZE);
  }
  const SocketCalls::Destination to = type == SOCK_DGRAM && message.to.size() != 0
                                          ? sockets_.approve(call, socket, message.to)
                                          : SocketCalls::Destination{};
  std::vector<Descriptor> passed;
  std::string control = checked_control_messages(message.control, [&](int number) {
    const int own = passed.emplace_back(source_.copy(call, number)).get();
    return own >= 0 ? own : throw Failure{EOPNOTSUPP};
  });
  const bool waits = (message.flags & MSG_DONTWAIT) == 0 && is_blocking(socket);
  std::size_t sent = 0;
  Answer answer;
  do {
    std::string bytes = gather(call, message.parts, sent);
    iovec piece{bytes.data(), bytes.size()};
    msghdr header{};
    header.msg_name = to.address.size() != 0 ? const_cast<sockaddr*>(to.address.raw()) : nullptr;
    header.msg_namelen = to.address.size();
    header.msg_iov = &piece;
    header.msg_iovlen = 1;
    header.msg_control = control.data();
    header.msg_controllen = static_cast<socklen_t>(sent == 0 ? control.size() : 0);
    answer = call.wait_as_caller(socket, POLLOUT, waits, [&] {
      return ::sendmsg(socket.get(), &header, message.flags | MSG_DONTWAIT | MSG_NOSIGNAL);
    });
    sent += std::max(answer.result, 0L);
  } while (answer.result > 0 && sent < size);
  if (sent == 0 && answer.result == -EPIPE && type == SOCK_STREAM &&
      (message.flags & MSG_NOSIGNAL) == 0) {
    kernel(SYS_tgkill, call.process(), call.thread(), SIGPIPE);
  }
  return sent != 0 ? Answer::of(static_cast<long>(sent)) : answer;
}

} // namespace bulkhead::os::broker
