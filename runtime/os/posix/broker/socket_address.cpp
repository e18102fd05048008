#include "os/posix/broker/socket_address.hpp"

#include <netinet/in.h>
#include <sys/un.h>

#include <cstddef>
#include <cstring>

namespace bulkhead::os::broker {
namespace {

constexpr std::size_t path_offset = offsetof(sockaddr_un, sun_path);

// The kernel takes an IPv6 address without its scope.
constexpr std::size_t least_v6_size = offsetof(sockaddr_in6, sin6_scope_id);

} // namespace

SocketAddress::SocketAddress(std::string_view bytes)
    : size_(static_cast<socklen_t>(bytes.copy(reinterpret_cast<char*>(&storage_), largest))) {}

SocketAddress SocketAddress::of_path(const std::string& path) {
  const sa_family_t family = AF_UNIX;
  return SocketAddress(std::string(reinterpret_cast<const char*>(&family), sizeof family) + path +
                       '\0');
}

SocketAddress SocketAddress::of_socket(int socket) {
  SocketAddress own;
  own.size_ = largest;
  return ::getsockname(socket, reinterpret_cast<sockaddr*>(&own.storage_), &own.size_) == 0
             ? own
             : SocketAddress();
}

int SocketAddress::family() const {
  return size_ >= sizeof(sa_family_t) ? storage_.ss_family : -1;
}

std::optional<SocketAddress::Internet> SocketAddress::internet() const {
  const bool v4 = family() == AF_INET && size_ >= sizeof(sockaddr_in);
  if (!v4 && (family() != AF_INET6 || size_ < least_v6_size)) {
    return std::nullopt;
  }
  std::uint16_t port = 0; // at the same place in both
  std::memcpy(&port, &bytes()[offsetof(sockaddr_in, sin_port)], sizeof port);
  return Internet{IpAddress::of_bytes(v4 ? bytes().substr(offsetof(sockaddr_in, sin_addr), 4)
                                         : bytes().substr(offsetof(sockaddr_in6, sin6_addr), 16)),
                  ntohs(port)};
}

bool SocketAddress::is_abstract() const {
  return family() == AF_UNIX && (size_ == path_offset || bytes()[path_offset] == '\0');
}

std::optional<std::string> SocketAddress::path() const {
  if (family() != AF_UNIX || size_ > sizeof(sockaddr_un)) {
    return std::nullopt;
  }
  std::string path(bytes().substr(path_offset));
  if (is_abstract()) {
    path.replace(0, 1, "@");
  }
  return path.substr(0, path.find('\0'));
}

} // namespace bulkhead::os::broker
