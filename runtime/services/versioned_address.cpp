#include "services/versioned_address.hpp"

#include <fmt/format.h>

#include <charconv>

namespace bulkhead {

std::optional<VersionedAddress> VersionedAddress::parse(std::string_view address) {
  const std::string_view service = address.substr(0, address.find('@'));
  const std::size_t mark = service.rfind('#');
  if (mark == std::string_view::npos) {
    return std::nullopt;
  }
  VersionedAddress parsed{service.substr(0, mark), 0, address.substr(service.size())};
  const char* const end = service.data() + service.size();
  const auto [rest, failure] = std::from_chars(service.data() + mark + 1, end, parsed.version);
  return failure == std::errc() && rest == end ? std::optional(parsed) : std::nullopt;
}

std::string with_version(std::string_view name, std::uint32_t version) {
  return fmt::format("{}#{}", name, version);
}

std::string without_version(std::string_view address) {
  const std::optional<VersionedAddress> parsed = VersionedAddress::parse(address);
  return parsed ? std::string(parsed->name).append(parsed->provider) : std::string(address);
}

} // namespace bulkhead
