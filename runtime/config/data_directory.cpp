#include "config/data_directory.hpp"

#include <fmt/format.h>

#include "base/sha256.hpp"

namespace bulkhead {
namespace {

constexpr std::size_t longest_data_name = 128;
constexpr std::size_t kept_of_a_long_name = 64;
constexpr std::size_t hash_bytes_in_a_name = 16;

// Windows takes these for devices, whatever follows a dot.
bool names_a_device(std::string_view id) {
  const std::string_view stem = id.substr(0, id.find('.'));
  const bool is_port = stem.size() == 4 && (stem.starts_with("com") || stem.starts_with("lpt")) &&
                       stem[3] >= '0' && stem[3] <= '9';
  return is_port || stem == "con" || stem == "prn" || stem == "aux" || stem == "nul";
}

bool stays_in_name(std::string_view id, std::size_t at) {
  const char letter = id[at];
  if (letter == '.') {
    return at != 0 && at != id.size() - 1;
  }
  const bool plain = (letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9') ||
                     letter == '-' || letter == '_';
  return plain && (at != 0 || !names_a_device(id));
}

} // namespace

std::string data_directory_of(std::string_view home, std::string_view id) {
  std::string name;
  for (std::size_t at = 0; at < id.size(); ++at) {
    name += stays_in_name(id, at) ? std::string(1, id[at])
                                  : fmt::format("%{:02x}", static_cast<unsigned char>(id[at]));
  }
  if (name.size() > longest_data_name) {
    name.resize(kept_of_a_long_name);
    name += '~';
    const Digest digest = sha256(id);
    for (std::size_t at = 0; at < hash_bytes_in_a_name; ++at) {
      name += fmt::format("{:02x}", digest[at]);
    }
  }
  return fmt::format("{}/plugin-data/{}", home, name);
}

} // namespace bulkhead
