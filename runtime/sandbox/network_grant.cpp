#include "sandbox/network_grant.hpp"

#include <algorithm>
#include <charconv>

namespace bulkhead {
namespace {

constexpr std::size_t longest_host_name = 253;
constexpr std::size_t longest_label = 63;

bool is_label_character(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
         (letter >= '0' && letter <= '9') || letter == '-' || letter == '_';
}

Error bad_grant(const char* reason, const char* fix) {
  return {BH_ERROR_CONFIG, reason, fix};
}

Result<std::string> name_in_grant(std::string_view host) {
  host.remove_suffix(host.ends_with('.') ? 1 : 0);
  const std::string_view fixed = host.substr(host.starts_with("*.") ? 2 : 0);
  if (host != "*" && fixed.find('*') != std::string_view::npos) {
    return bad_grant("can have a `*` only as the whole first part of a name",
                     "write it like \"*.example.org:443\"");
  }
  if (host != "*" && !is_host_name(fixed)) {
    return bad_grant("has neither a host name nor an address before its port",
                     "use letters, digits, `-` and `.`; write an international name as xn--…");
  }
  if (host.substr(host.rfind('.') + 1).find_first_not_of("0123456789") == std::string_view::npos) {
    return bad_grant("has no valid IPv4 address before its port", "write it like 192.0.2.5:5432");
  }
  std::string name(host);
  std::ranges::transform(name, name.begin(), [](char letter) {
    return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  });
  return name;
}

} // namespace

std::optional<Port> Port::parse(std::string_view text) {
  Port port;
  const auto [rest, failure] = std::from_chars(text.data(), text.data() + text.size(), port.number);
  const std::string_view protocol = text.substr(rest - text.data());
  port.udp = protocol == "/udp";
  const bool known = protocol.empty() || protocol == "/tcp" || port.udp;
  return failure == std::errc() && known ? std::optional(port) : std::nullopt;
}

bool is_host_name(std::string_view name) {
  std::size_t label = 0;
  for (const char letter : name) {
    if (letter == '.' ? label == 0 : !is_label_character(letter) || label == longest_label) {
      return false;
    }
    label = letter == '.' ? 0 : label + 1;
  }
  return label != 0 && name.size() <= longest_host_name;
}

bool is_range_of_addresses(std::string_view text) {
  const std::size_t slash = text.find('/');
  std::string start(text.substr(0, slash));
  std::erase_if(start, [](char letter) { return letter == '[' || letter == ']'; });
  return slash != std::string_view::npos && text.find_first_of("0123456789", slash) == slash + 1 &&
         IpAddress::parse(start);
}

Result<NetworkGrant> NetworkGrant::parse(std::string_view text) {
  if (const std::optional<Port> port = Port::parse(text)) {
    return NetworkGrant{*port};
  }
  if (text.find("://") != std::string_view::npos) {
    return bad_grant("is a URL",
                     "give its host and port, like api.example.com:443, or the path of its socket");
  }
  if (is_range_of_addresses(text)) {
    return bad_grant("is a range of addresses, which cannot be granted",
                     "list the addresses, or grant the port at every address");
  }
  const std::size_t colon = text.rfind(':');
  const std::optional<Port> port =
      colon == std::string_view::npos ? std::nullopt : Port::parse(text.substr(colon + 1));
  if (!port || port->number == 0) {
    return bad_grant(colon == std::string_view::npos
                         ? "must be a host with a port, a port, or the path of a Unix socket"
                         : "must end in one port, as a number from 1 to 65535",
                     "write it like api.example.com:443, 8080, 53/udp or /run/app/");
  }
  const std::string_view host = text.substr(0, colon);
  if (host.find(':') != std::string_view::npos || host.starts_with('[')) {
    const std::optional<IpAddress> address = host.starts_with('[') && host.ends_with(']')
                                                 ? IpAddress::parse(host.substr(1, host.size() - 2))
                                                 : std::nullopt;
    return address ? Result<NetworkGrant>(NetworkGrant{*port, address})
                   : bad_grant("must have its IPv6 address in brackets, without a zone",
                               "write it like \"[2001:db8::1]:443\", with the quotes");
  }
  if (const std::optional<IpAddress> address = IpAddress::parse(host)) {
    return NetworkGrant{*port, address};
  }
  const Result<std::string> name = name_in_grant(host);
  return name ? Result<NetworkGrant>(NetworkGrant{*port, std::nullopt, *name}) : name.error();
}

std::string NetworkGrant::text() const {
  if (address) {
    return (address->is_v4() ? address->text() : "[" + address->text() + "]") + ":" + port.text();
  }
  return name.empty() ? port.text() : name + ":" + port.text();
}

bool NetworkGrant::matches(std::string_view host_name) const {
  return has_wildcard() ? host_name.ends_with(std::string_view(name).substr(1))
                        : !name.empty() && name == host_name;
}

// A wildcard does not cover a plain name, which may resolve to a private address.
bool NetworkGrant::covers(const NetworkGrant& other) const {
  return port == other.port && (is_for_any_host() || *this == other ||
                                (has_wildcard() && other.has_wildcard() && matches(other.name)));
}

} // namespace bulkhead
