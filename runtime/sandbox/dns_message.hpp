// As much of DNS (RFC 1035) as the broker needs in order to be a plugin's name server. A query
// comes from the plugin, so no byte of it is trusted, and none but its name and type goes any
// further.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "sandbox/ip_address.hpp"

namespace bulkhead {

class DnsQuery {
public:
  enum class Code : std::uint8_t { ok = 0, server_failure = 2, no_such_name = 3 };

  // Nothing unless it is a standard query with one question, of class IN, about a host name.
  static std::optional<DnsQuery> parse(std::string_view message);

  [[nodiscard]] const std::string& name() const { return name_; } // in lower case
  [[nodiscard]] std::uint16_t type() const { return type_; }
  [[nodiscard]] bool wants_addresses() const;
  [[nodiscard]] bool wants(const IpAddress& address) const;

  // With those of the addresses that it wants, as far as they fit into 512 bytes.
  [[nodiscard]] std::string answer(Code code, std::span<const IpAddress> addresses = {}) const;

  // Another server's answer to the same question, as an answer to this query.
  [[nodiscard]] std::string adopt(std::string answer) const;

private:
  std::string start_; // the header and the question, as they came
  std::string name_;
  std::uint16_t type_ = 0;
};

} // namespace bulkhead
