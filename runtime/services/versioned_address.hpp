// The address `notes#2` means the service `notes` in version 2 or later. `notes#2@id` names the
// provider too. It is also the name under which a plugin offers a later version beside its first.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace bulkhead {

struct VersionedAddress {
  std::string_view name;
  std::uint32_t version = 0;
  std::string_view provider; // with its `@`, or empty

  // Nothing for an address without a version.
  static std::optional<VersionedAddress> parse(std::string_view address);
};

std::string with_version(std::string_view name, std::uint32_t version);
std::string without_version(std::string_view address);

} // namespace bulkhead
