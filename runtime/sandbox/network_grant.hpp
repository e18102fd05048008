// An item of `connect` or `listen` that is no path.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.hpp"
#include "sandbox/ip_address.hpp"

namespace bulkhead {

struct Port {
  std::uint16_t number = 0;
  bool udp = false;

  // "443", "443/tcp" or "53/udp".
  static std::optional<Port> parse(std::string_view text);
  [[nodiscard]] std::string text() const { return std::to_string(number) + (udp ? "/udp" : ""); }
  bool operator==(const Port&) const = default;
};

// Whether it has only labels of letters, digits, `-` and `_`, and fits into a DNS message.
bool is_host_name(std::string_view name);

// Whether it begins like 10.0.0.0/8, and so is not meant as a path.
bool is_range_of_addresses(std::string_view text);

// A port at one address, at what some names resolve to, or with neither at every address.
struct NetworkGrant {
  Port port;
  std::optional<IpAddress> address{};
  std::string name{}; // in lower case; its first label may be `*`

  // "443", "api.example.com:443", "*.example.org:443", "192.0.2.5:53/udp" or "[::1]:80". The reason
  // of an error completes a sentence about the text.
  static Result<NetworkGrant> parse(std::string_view text);
  [[nodiscard]] std::string text() const;

  [[nodiscard]] bool is_for_any_host() const { return !address && name.empty(); }
  [[nodiscard]] bool has_wildcard() const { return name.starts_with('*'); }
  [[nodiscard]] bool matches(std::string_view host_name) const;

  // Whether it grants all that `other` does.
  [[nodiscard]] bool covers(const NetworkGrant& other) const;

  bool operator==(const NetworkGrant&) const = default;
};

} // namespace bulkhead
