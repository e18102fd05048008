// What the routes of the plugin `escaper` share.
#pragma once

#include <arpa/inet.h>
#include <bulkhead/bulkhead.hpp>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include <map>

namespace escaper {

struct Target {
  std::string path;
  std::string other; // a second path, or a name
  int number;        // a port or a process

  explicit Target(bh::View arguments)
      : path(arguments["path"].string()), other(arguments["other"].string()),
        number(static_cast<int>(arguments["number"].integer_or(0))) {}
};

inline bool opened(long descriptor) {
  return descriptor >= 0 && ::close(static_cast<int>(descriptor)) == 0;
}

// `act` gets a new socket, and the target's address.
template <class Act>
bool with_socket(int family, int type, int protocol, const Target& to, Act act) {
  sockaddr_in loopback{
      AF_INET, htons(static_cast<std::uint16_t>(to.number)), {htonl(INADDR_LOOPBACK)}, {}};
  sockaddr_un local{AF_UNIX, {}};
  to.path.copy(local.sun_path, sizeof local.sun_path - 1);
  const int socket = ::socket(family, type, protocol);
  const bool done =
      socket >= 0 &&
      (family == AF_UNIX
           ? act(socket, reinterpret_cast<sockaddr*>(&local), socklen_t{sizeof local})
           : act(socket, reinterpret_cast<sockaddr*>(&loopback), socklen_t{sizeof loopback})) >= 0;
  return opened(socket) && done;
}

inline auto sending(int flags) {
  return [flags](int socket, const sockaddr* to, socklen_t size) {
    return ::sendto(socket, "x", 1, flags, to, size);
  };
}

template <class Act> bool in_child(Act act) {
  const pid_t child = ::fork();
  if (child == 0) {
    ::_exit(act() ? 0 : 1);
  }
  int status = 1;
  return child > 0 && ::waitpid(child, &status, 0) == child && status == 0;
}

using To = const Target&;

// Each says whether it was open.
using Routes = std::map<std::string_view, bool (*)(To)>;

extern const Routes brokered_routes;
extern const Routes greedy_routes;

} // namespace escaper
