#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace bulkhead {

// An IPv4 or IPv6 address. `::ffff:192.0.2.1` and `192.0.2.1` are the same one.
class IpAddress {
public:
  // Without brackets or a zone.
  static std::optional<IpAddress> parse(std::string_view text);

  // 4 or 16 bytes, in network order.
  static IpAddress of_bytes(std::string_view bytes);

  static IpAddress loopback(bool v6);

  [[nodiscard]] bool is_v4() const;
  [[nodiscard]] bool is_loopback() const;

  // False for a loopback, link-local, private, multicast or unspecified address, and for an IPv6
  // address that is translated to one.
  [[nodiscard]] bool is_public() const;

  [[nodiscard]] std::string_view bytes() const;
  [[nodiscard]] std::string text() const;

  bool operator==(const IpAddress&) const = default;

private:
  std::array<char, 16> bytes_{};
};

} // namespace bulkhead
