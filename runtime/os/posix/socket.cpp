#include "os/socket.hpp"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <array>
#include <cstdlib>
#include <cstring>

#include "os/denials.hpp"
#include "os/error.hpp"
#include "os/posix/descriptor_channel.hpp"

namespace bulkhead::os {
namespace {

constexpr int socket_flags = SOCK_CLOEXEC | SOCK_NONBLOCK;

sockaddr_storage address_of(const Endpoint& endpoint) {
  sockaddr_storage address{};
  std::memcpy(&address, endpoint.bytes.data(), endpoint.bytes.size());
  return address;
}

std::optional<bh_address> describe_address(const sockaddr* address, socklen_t size) {
  bh_address text{};
  std::array<char, 16> port{};
  if ((address->sa_family != AF_INET && address->sa_family != AF_INET6) ||
      ::getnameinfo(address, size, text.host, sizeof text.host, port.data(), port.size(),
                    NI_NUMERICHOST | NI_NUMERICSERV) != 0) {
    return std::nullopt;
  }
  text.port = static_cast<std::uint32_t>(std::atoi(port.data()));
  return text;
}

// Gives errno.
int note_denied_port(PathAccess access, const Endpoint& endpoint, const char* protocol = "") {
  const int failure = errno;
  const std::string port = endpoint.name.substr(endpoint.name.rfind(':') + 1) + protocol;
  errno = failure;
  note_denial(access, port);
  return failure;
}

void turn_on(const Descriptor& socket, int level, int option) {
  const int on = 1;
  ::setsockopt(socket.get(), level, option, &on, sizeof on);
}

// Writes are whole messages already, so holding small ones back would only add delay.
std::unique_ptr<Channel> socket_channel(Scheduler& loop, Descriptor socket) {
  turn_on(socket, IPPROTO_TCP, TCP_NODELAY);
  return std::make_unique<DescriptorChannel>(loop, std::move(socket),
                                             DescriptorChannel::Type::socket);
}

// Without SO_REUSEADDR, which for UDP would let it share a port that is in use.
Result<std::unique_ptr<Channel>> open_datagrams(Scheduler& loop, const Endpoint& endpoint,
                                                bool connects) {
  const sockaddr_storage storage = address_of(endpoint);
  const auto* const address = reinterpret_cast<const sockaddr*>(&storage);
  const auto size = static_cast<socklen_t>(endpoint.bytes.size());
  Descriptor socket(::socket(storage.ss_family, SOCK_DGRAM | socket_flags, 0));
  if (!socket || (connects ? ::connect(socket.get(), address, size)
                           : ::bind(socket.get(), address, size)) != 0) {
    const int failure =
        note_denied_port(connects ? PathAccess::connect : PathAccess::listen, endpoint, "/udp");
    return system_error(failure,
                        (connects ? "cannot connect to " : "cannot bind ") + endpoint.name);
  }
  return std::unique_ptr<Channel>(std::make_unique<DescriptorChannel>(
      loop, std::move(socket), DescriptorChannel::Type::socket));
}

} // namespace

Result<std::vector<Endpoint>> resolve(const std::string& host, std::uint32_t port, bool look_up) {
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  hints.ai_flags = AI_NUMERICSERV | (look_up ? 0 : AI_NUMERICHOST);
  addrinfo* first = nullptr;
  const int failure = ::getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &first);
  if (failure == EAI_SYSTEM && look_up) {
    return system_error(errno, "cannot look up " + host);
  }
  if (failure != 0 && look_up) {
    return Error{BH_ERROR_NOT_FOUND, "cannot look up " + host + ": " + ::gai_strerror(failure), "",
                 failure == EAI_AGAIN};
  }
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owned(first, freeaddrinfo);
  std::vector<Endpoint> endpoints;
  for (const addrinfo* each = first; each != nullptr; each = each->ai_next) {
    if (const auto text = describe_address(each->ai_addr, each->ai_addrlen)) {
      endpoints.push_back({{reinterpret_cast<const char*>(each->ai_addr), each->ai_addrlen},
                           text->host,
                           endpoint_name(*text)});
    }
  }
  return endpoints;
}

Result<std::unique_ptr<Channel>> listen_on(Scheduler& loop, const Endpoint& endpoint) {
  const sockaddr_storage address = address_of(endpoint);
  Descriptor socket(::socket(address.ss_family, SOCK_STREAM | socket_flags, 0));
  if (socket) {
    turn_on(socket, SOL_SOCKET, SO_REUSEADDR);
  }
  if (!socket ||
      ::bind(socket.get(), reinterpret_cast<const sockaddr*>(&address),
             static_cast<socklen_t>(endpoint.bytes.size())) != 0 ||
      ::listen(socket.get(), 65535) != 0) { // the system lowers that to its own limit
    const int failure = note_denied_port(PathAccess::listen, endpoint);
    return system_error(failure, "cannot listen on " + endpoint.name);
  }
  return socket_channel(loop, std::move(socket));
}

Result<std::unique_ptr<Channel>> accept_from(Scheduler& loop, const Channel& listener) {
  Descriptor socket(::accept4(static_cast<int>(listener.native()), nullptr, nullptr, socket_flags));
  if (socket) {
    return socket_channel(loop, std::move(socket));
  }
  switch (errno) {
  case EMFILE:
  case ENFILE:
  case ENOBUFS:
  case ENOMEM: return system_error(EMFILE, "cannot accept a connection");
  case EBADF:
  case EINVAL:
  case ENOTSOCK: return system_error(errno, "cannot accept a connection");
  default: return std::unique_ptr<Channel>(); // also a client's trouble, which Linux passes on
  }
}

Result<std::unique_ptr<Channel>> begin_connection(Scheduler& loop, const Endpoint& endpoint) {
  const sockaddr_storage address = address_of(endpoint);
  Descriptor socket(::socket(address.ss_family, SOCK_STREAM | socket_flags, 0));
  if (!socket || (::connect(socket.get(), reinterpret_cast<const sockaddr*>(&address),
                            static_cast<socklen_t>(endpoint.bytes.size())) != 0 &&
                  errno != EINPROGRESS && errno != EINTR)) {
    const int failure = note_denied_port(PathAccess::connect, endpoint);
    return system_error(failure, "cannot connect to " + endpoint.name);
  }
  return socket_channel(loop, std::move(socket));
}

Result<bool> connection_made(const Channel& channel, const Endpoint& endpoint) {
  int failure = 0;
  socklen_t size = sizeof failure;
  ::getsockopt(static_cast<int>(channel.native()), SOL_SOCKET, SO_ERROR, &failure, &size);
  if (failure != 0) {
    return system_error(failure, "cannot connect to " + endpoint.name);
  }
  return static_cast<bool>(socket_address(channel.native(), true));
}

Result<bh_address> socket_address(std::intptr_t socket, bool peer) {
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;
  auto* const address = reinterpret_cast<sockaddr*>(&storage);
  if ((peer ? ::getpeername : ::getsockname)(static_cast<int>(socket), address, &size) != 0) {
    return system_error(errno, "cannot get the address");
  }
  const std::optional<bh_address> text = describe_address(address, size);
  return text ? Result<bh_address>(*text) : Error{BH_ERROR_ARGUMENT, "it has no IP address"};
}

Result<std::unique_ptr<Channel>> bind_datagrams(Scheduler& loop, const Endpoint& endpoint) {
  return open_datagrams(loop, endpoint, false);
}

Result<std::unique_ptr<Channel>> connect_datagrams(Scheduler& loop, const Endpoint& endpoint) {
  return open_datagrams(loop, endpoint, true);
}

Result<std::optional<ReceivedDatagram>> receive_datagram(const Channel& socket,
                                                         std::span<char> buffer) {
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;
  auto* const sender = reinterpret_cast<sockaddr*>(&storage);
  // With MSG_TRUNC the count is that of the whole datagram.
  const ssize_t count = uninterrupted([&] {
    return ::recvfrom(static_cast<int>(socket.native()), buffer.data(), buffer.size(), MSG_TRUNC,
                      sender, &size);
  });
  if (count < 0 && errno != EAGAIN) {
    return system_error(errno, "cannot receive a datagram");
  }
  if (count < 0) {
    return std::nullopt;
  }
  const auto whole = static_cast<std::size_t>(count);
  return ReceivedDatagram{std::min(whole, buffer.size()), whole > buffer.size(),
                          describe_address(sender, size).value_or(bh_address{})};
}

Result<bool> send_datagram(const Channel& socket, std::string_view bytes, const Endpoint* to) {
  const sockaddr_storage storage = to != nullptr ? address_of(*to) : sockaddr_storage{};
  const ssize_t count = uninterrupted([&] {
    return ::sendto(static_cast<int>(socket.native()), bytes.data(), bytes.size(), MSG_NOSIGNAL,
                    to != nullptr ? reinterpret_cast<const sockaddr*>(&storage) : nullptr,
                    static_cast<socklen_t>(to != nullptr ? to->bytes.size() : 0));
  });
  if (const int failure = errno; count < 0 && failure != EAGAIN) {
    if (to != nullptr) {
      note_denied_port(PathAccess::connect, *to, "/udp");
    }
    return system_error(failure,
                        "cannot send a datagram" + (to != nullptr ? " to " + to->name : ""));
  }
  return count >= 0;
}

} // namespace bulkhead::os
