#include "os/posix/broker/stand_in_sockets.hpp"

#include <fcntl.h>
#include <poll.h>

#include <array>

namespace bulkhead::os::broker {
namespace {

constexpr std::size_t largest_query = 1500;
constexpr std::size_t largest_dns_answer = 4096;

} // namespace

void store_address(Call& call, std::uint64_t buffer, std::uint64_t size,
                   const SocketAddress& address) {
  call.write(buffer, address.bytes().substr(0, call.read_as<socklen_t>(size)));
  call.write_as(size, address.size());
}

StandInSockets::Shared StandInSockets::find(const Call& call) {
  std::unique_lock lock(mutex_);
  if (open_.empty()) {
    return nullptr;
  }
  lock.unlock();
  const ino_t identity = socket_at(call.own_path(call.integer(0), ""));
  lock.lock();
  const auto found = open_.find(identity);
  return found != open_.end() ? found->second : nullptr;
}

StandInSockets::Shared StandInSockets::replace(const Call& call, int domain, bool blocks,
                                               const SocketAddress& peer) {
  const std::optional<SocketAddress::Internet> place = peer.internet();
  const Descriptor probe(::socket(domain, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  if (!place || !probe) {
    throw Failure{place ? errno : EAFNOSUPPORT};
  }
  // A name server at localhost answers even where the loopback interface is down.
  if (::connect(probe.get(), peer.raw(), peer.size()) != 0 &&
      !(place->address.is_loopback() &&
        policy_.is_name_server(place->address, {place->port, true}))) {
    throw Failure{errno};
  }
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw Failure{errno};
  }
  const Descriptor near_end(ends[0]);
  Descriptor far_end(ends[1]);
  ::fcntl(near_end.get(), F_SETFL, blocks ? 0 : O_NONBLOCK);
  Shared stand_in = std::make_shared<StandIn>(
      StandIn{std::move(far_end), domain, blocks, SocketAddress::of_socket(probe.get()), peer});
  const ino_t identity = socket_of(near_end);
  std::unique_lock lock(mutex_);
  if (!threads_.start([this, identity, stand_in] { serve(identity, stand_in); })) {
    throw Failure{ENOBUFS};
  }
  open_.emplace(identity, stand_in);
  lock.unlock();
  call.install(near_end, true, call.integer(0));
  return stand_in;
}

// Until the plugin closes its end.
void StandInSockets::serve(ino_t identity, const Shared& stand_in) {
  std::array<char, largest_query> datagram{};
  const auto receive = [&] {
    return ::recv(stand_in->far_end.get(), datagram.data(), datagram.size(), 0);
  };
  for (ssize_t size = 0; (size = uninterrupted(receive)) > 0;) {
    deliver(stand_in, {datagram.data(), static_cast<std::size_t>(size)});
  }
  const std::lock_guard lock(mutex_);
  open_.erase(identity);
}

void StandInSockets::deliver(const Shared& stand_in, std::string_view datagram) {
  const std::optional<SocketAddress::Internet> peer = stand_in->peer.internet();
  if (peer && !policy_.is_name_server(peer->address, {peer->port, true})) {
    ::shutdown(stand_in->far_end.get(), SHUT_RDWR); // so that it waits for no answer
    return report_(policy_.denial_of(peer->address, {peer->port, true}));
  }
  names_.serve(datagram, [stand_in](const std::string& answer) {
    ::send(stand_in->far_end.get(), answer.data(), answer.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  });
}

Answer StandInSockets::get_own_address(Call& call) {
  const Shared stand_in = find(call);
  if (!stand_in) {
    return Answer::proceed();
  }
  store_address(call, call.argument(1), call.argument(2), stand_in->own);
  return {};
}

// Where the broker cannot receive for the caller, the kernel does. It leaves the address that is
// stored here in place, and only sets its size to 0, which resolvers in C do not look at.
Answer StandInSockets::receive_from(Call& call) {
  const Shared stand_in = find(call);
  if (!stand_in) {
    return Answer::proceed();
  }
  store_address(call, call.argument(4), call.argument(5), stand_in->peer);
  const Descriptor socket = source_.copy(call, call.integer(0));
  if (!socket) {
    return Answer::proceed();
  }
  std::string bytes(std::min<std::uint64_t>(call.argument(2), largest_dns_answer), '\0');
  const bool waits = (call.integer(3) & MSG_DONTWAIT) == 0 && is_blocking(socket);
  const Answer answer = call.wait_as_caller(socket, POLLIN, waits, [&] {
    return ::recv(socket.get(), bytes.data(), bytes.size(), call.integer(3) | MSG_DONTWAIT);
  });
  call.write(call.argument(1), std::string_view(bytes).substr(0, std::max(answer.result, 0L)));
  return answer;
}

Answer StandInSockets::receive_message(Call& call) {
  if (const Shared stand_in = find(call)) {
    const auto header = call.read_as<msghdr>(call.argument(1));
    call.write(
        reinterpret_cast<std::uint64_t>(header.msg_name),
        stand_in->peer.bytes().substr(0, header.msg_name != nullptr ? header.msg_namelen : 0));
  }
  return Answer::proceed();
}

} // namespace bulkhead::os::broker
