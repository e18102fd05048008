#pragma once

#include <sys/socket.h>

#include <optional>
#include <string>
#include <string_view>

#include "sandbox/ip_address.hpp"

namespace bulkhead::os::broker {

// A `struct sockaddr` of any bytes.
class SocketAddress {
public:
  struct Internet {
    IpAddress address;
    std::uint16_t port;
  };

  static constexpr std::size_t largest = sizeof(sockaddr_storage);

  SocketAddress() = default;
  explicit SocketAddress(std::string_view bytes);
  static SocketAddress of_path(const std::string& path);
  static SocketAddress of_socket(int socket); // its own address

  // -1 if it is too short to have one.
  [[nodiscard]] int family() const;

  // Nothing unless it is a whole address of that kind. An abstract name's path begins with `@`.
  [[nodiscard]] std::optional<Internet> internet() const;
  [[nodiscard]] std::optional<std::string> path() const;
  [[nodiscard]] bool is_abstract() const;

  [[nodiscard]] const sockaddr* raw() const { return reinterpret_cast<const sockaddr*>(&storage_); }
  [[nodiscard]] socklen_t size() const { return size_; }
  [[nodiscard]] std::string_view bytes() const {
    return {reinterpret_cast<const char*>(&storage_), size_};
  }

private:
  sockaddr_storage storage_{};
  socklen_t size_ = 0;
};

} // namespace bulkhead::os::broker
