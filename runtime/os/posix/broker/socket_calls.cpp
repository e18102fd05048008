#include "os/posix/broker/socket_calls.hpp"

#include <fcntl.h>
#include <linux/filter.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>

#include "os/location.hpp"
#include "os/posix/broker/instances.hpp"
#include "os/posix/sandbox/landlock.hpp"
#include "os/posix/warden/process_tree.hpp"

namespace bulkhead::os::broker {
namespace {

constexpr int socket_type_bits = 0xF;

// glibc tries this before each look-up, and does as well without it.
bool is_name_cache(std::string_view path) {
  return path.ends_with("/run/nscd/socket");
}

// The kernel lets nobody undo either step.
void make_mute_and_deaf(const Descriptor& socket) {
  ::shutdown(socket.get(), SHUT_WR); // it takes effect, though it says ENOTCONN
  sock_filter drop_all = BPF_STMT(BPF_RET | BPF_K, 0);
  const sock_fprog program{1, &drop_all};
  const int on = 1;
  if (::setsockopt(socket.get(), SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof program) != 0 ||
      ::setsockopt(socket.get(), SOL_SOCKET, SO_LOCK_FILTER, &on, sizeof on) != 0) {
    throw Failure{errno};
  }
}

// The caller's descriptor shares the flag, so it is set only for this moment.
long without_blocking(const Descriptor& socket, const std::function<long()>& operation) {
  const int flags = ::fcntl(socket.get(), F_GETFL);
  if ((flags & O_NONBLOCK) != 0) {
    return operation();
  }
  ::fcntl(socket.get(), F_SETFL, flags | O_NONBLOCK);
  const long result = operation();
  const int failure = errno;
  ::fcntl(socket.get(), F_SETFL, flags);
  errno = failure;
  return result;
}

bool is_datagram_socket(const Descriptor& socket) {
  return socket_option(socket, SO_TYPE) == SOCK_DGRAM;
}

} // namespace

SocketAddress address_in(Call& call, std::uint64_t address, std::uint64_t size) {
  const auto length = static_cast<socklen_t>(size);
  return length <= SocketAddress::largest ? SocketAddress(call.read(address, length))
                                          : throw Failure{EINVAL};
}

void SocketCalls::deny(const Denial& denial) const {
  report_(denial);
  throw Failure{EACCES};
}

// The filter has checked the arguments, which are no pointers.
Answer SocketCalls::make(Call& call) {
  const int type = call.integer(1);
  Descriptor socket(::socket(call.integer(0), type | SOCK_CLOEXEC, call.integer(2)));
  if (!socket) {
    return Answer::error(errno);
  }
  if (!udp_ && call.integer(0) != AF_UNIX && (type & socket_type_bits) == SOCK_DGRAM) {
    make_mute_and_deaf(socket);
  }
  return Answer::of(source_.hand_over(call, std::move(socket), (type & SOCK_CLOEXEC) != 0));
}

Answer SocketCalls::make_pair(Call& call) {
  std::array<int, 2> ends{-1, -1};
  call.write_as(call.argument(3), ends); // so that a bad pointer leaves the caller no descriptor
  if (::socketpair(AF_UNIX, call.integer(1) | SOCK_CLOEXEC, call.integer(2), ends.data()) != 0) {
    return Answer::error(errno);
  }
  std::array<Descriptor, 2> own{Descriptor(ends[0]), Descriptor(ends[1])};
  std::ranges::transform(own, ends.begin(), [&](Descriptor& end) {
    return source_.hand_over(call, std::move(end), (call.integer(1) & SOCK_CLOEXEC) != 0);
  });
  call.write_as(call.argument(3), ends);
  return {};
}

// Only so that the broker has the new socket too.
Answer SocketCalls::accept(Call& call) {
  const Descriptor listener = source_.copy(call, call.integer(0));
  if (!listener) {
    return Answer::proceed();
  }
  const int flags = call.number() == SYS_accept4 ? call.integer(3) : 0;
  std::array<char, SocketAddress::largest> peer{};
  socklen_t size = peer.size();
  const Answer accepted = call.wait_as_caller(listener, POLLIN, is_blocking(listener), [&] {
    return without_blocking(listener, [&] {
      return ::accept4(listener.get(), reinterpret_cast<sockaddr*>(peer.data()), &size,
                       flags | SOCK_CLOEXEC);
    });
  });
  if (accepted.result < 0) {
    return accepted;
  }
  Descriptor socket(static_cast<int>(accepted.result));
  if (call.argument(1) != 0) {
    store_address(call, call.argument(1), call.argument(2), SocketAddress({peer.data(), size}));
  }
  return Answer::of(source_.hand_over(call, std::move(socket), (flags & SOCK_CLOEXEC) != 0));
}

bool SocketCalls::is_name_server(const Descriptor& socket, const SocketAddress& address) const {
  const std::optional<SocketAddress::Internet> place = address.internet();
  return place && network_.is_name_server(place->address, {place->port, true}) &&
         is_datagram_socket(socket) && socket_option(socket, SO_DOMAIN) != AF_UNIX;
}

SocketCalls::Destination SocketCalls::approve_path(const Call& call,
                                                   const SocketAddress& address) const {
  const std::string path = address.path().value_or("");
  if (address.is_abstract()) {
    deny({"connect to the abstract socket " + path});
  }
  if (path.empty() || is_name_cache(path)) {
    throw Failure{path.empty() ? EINVAL : ENOENT};
  }
  HeldFile file(call.own_path(AT_FDCWD, path));
  call.instances().check_path(call, file.real_path());
  if (const std::optional<Denial> denial = files_.judge(PathAccess::connect, file.real_path())) {
    deny(*denial);
  }
  return {SocketAddress::of_path(file.fixed_path()), std::move(file)};
}

SocketCalls::Destination SocketCalls::approve(const Call& call, const Descriptor& socket,
                                              const SocketAddress& address) {
  if (address.family() == AF_UNIX) {
    return approve_path(call, address);
  }
  const std::optional<SocketAddress::Internet> place = address.internet();
  if (!place) {
    throw Failure{address.family() == AF_INET || address.family() == AF_INET6 ? EINVAL
                                                                              : EAFNOSUPPORT};
  }
  const Port port{place->port, is_datagram_socket(socket)};
  if (network_.may_connect(place->address, port)) {
    return {address};
  }
  if (const auto own = SocketAddress::of_socket(socket.get()).internet();
      port.udp && own && network_.may_answer_from(own->port)) {
    return {address};
  }
  for (const std::string& name :
       call.may_wait() ? network_.names_with(port) : std::vector<std::string>()) {
    stand_ins_.names().refresh(name);
    if (network_.may_connect(place->address, port)) {
      return {address};
    }
  }
  deny(network_.denial_of(place->address, port));
}

Answer SocketCalls::connect(Call& call) {
  const SocketAddress address = address_in(call, call.argument(1), call.argument(2));
  const std::optional<SocketAddress::Internet> place = address.internet();
  if (const StandInSockets::Shared stand_in = stand_ins_.find(call)) {
    if (address.family() != AF_UNSPEC) {
      static_cast<void>(place && network_.take_probe(place->address));
      stand_ins_.replace(call, stand_in->domain, stand_in->blocks, address);
    }
    return {};
  }
  const Descriptor socket = source_.copy(call, call.integer(0));
  if (!socket) {
    return Answer::error(EISCONN);
  }
  if (is_name_server(socket, address) ||
      (place && is_datagram_socket(socket) &&
       !network_.may_connect(place->address, {place->port, true}) &&
       network_.take_probe(place->address))) {
    stand_ins_.replace(call, socket_option(socket, SO_DOMAIN), is_blocking(socket), address);
    return {};
  }
  // AF_UNSPEC dissolves a connection.
  const Destination to =
      address.family() == AF_UNSPEC ? Destination{address} : approve(call, socket, address);
  const Answer answer = call.wait_as_caller(socket, POLLOUT, is_blocking(socket), [&] {
    return without_blocking(
        socket, [&] { return ::connect(socket.get(), to.address.raw(), to.address.size()); });
  });
  source_.settled(socket);
  return answer;
}

Answer SocketCalls::bind(Call& call) {
  const SocketAddress address = address_in(call, call.argument(1), call.argument(2));
  const Descriptor socket = source_.copy(call, call.integer(0));
  if (!socket) {
    return Answer::error(EINVAL);
  }
  if (address.family() == AF_UNIX) {
    return bind_path(call, socket, address);
  }
  const std::optional<SocketAddress::Internet> place = address.internet();
  if (!place) {
    return Answer::error(EAFNOSUPPORT);
  }
  const Port port{place->port, is_datagram_socket(socket)};
  if (!network_.may_bind(port)) {
    deny(NetworkPolicy::denial_of_listening(port));
  }
  if (port.number != 0) {
    source_.sweep(); // or the broker's copy of a closed socket could still have the port
  }
  return Answer::of(::bind(socket.get(), address.raw(), address.size()));
}

// The socket keeps the path as its name, so that must be the caller's own text. Landlock then keeps
// it within the grants, wherever it leads by that time.
Answer SocketCalls::bind_path(const Call& call, const Descriptor& socket,
                              const SocketAddress& address) {
  const std::string path = address.path().value_or("");
  if (address.is_abstract()) {
    deny({"listen at the abstract socket " + path});
  }
  const std::string own = call.own_path(AT_FDCWD, path);
  const HeldFile directory(parent_directory(own));
  const std::string real = *absolute_path(file_name(own), directory.real_path());
  call.instances().check_path(call, real);
  if (const std::optional<Denial> denial = files_.judge(PathAccess::listen, real)) {
    deny(*denial);
  }
  const SocketAddress name =
      path.starts_with('/') && own != path
          ? SocketAddress::of_path(directory.fixed_path() + "/" + file_name(own))
          : address;
  source_.sweep();
  const std::lock_guard lock(directory_mutex_);
  ::umask(static_cast<mode_t>(ProcessStatus(call.thread()).number("Umask", 8)));
  if (!path.starts_with('/') && ::chdir(call.own_path(AT_FDCWD, "").c_str()) != 0) {
    return Answer::error(errno);
  }
  Answer answer = Answer::error(EACCES);
  Result<std::thread> thread = start_thread("bh-bind", [&] {
    if (landlock::version() == 0 || landlock::allow_only_sockets_in(files_.listenable)) {
      answer = Answer::of(::bind(socket.get(), name.raw(), name.size()));
    }
  });
  if (!thread) {
    return Answer::error(ENOBUFS);
  }
  thread->join();
  return answer;
}

// A socket that is out of reach is connected, or listens already.
Answer SocketCalls::listen(Call& call) {
  const Descriptor socket = source_.copy(call, call.integer(0));
  if (!socket) {
    return {};
  }
  // One that is not bound would get some free port.
  const auto own = SocketAddress::of_socket(socket.get()).internet();
  if (own && !network_.may_listen({own->port})) {
    deny(NetworkPolicy::denial_of_listening({own->port}));
  }
  const Answer answer = Answer::of(::listen(socket.get(), call.integer(1)));
  source_.settled(socket);
  return answer;
}

} // namespace bulkhead::os::broker
