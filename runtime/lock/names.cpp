#include "lock/names.hpp"

#include "base/sha256.hpp"

namespace bulkhead::lock {
namespace {

constexpr std::string_view claim_infix = ".lock.takeover-";
constexpr std::string_view hex_digits = "0123456789abcdef";

bool is_hex_between(std::string_view text, std::string_view before, std::size_t digits,
                    std::string_view after) {
  return text.size() == before.size() + digits + after.size() && text.starts_with(before) &&
         text.ends_with(after) &&
         text.substr(before.size(), digits).find_first_not_of(hex_digits) == std::string_view::npos;
}

std::string short_digest(std::string_view content) {
  const Digest digest = sha256(content);
  std::string digits;
  for (std::size_t at = 0; at < 8; ++at) {
    digits += {hex_digits[digest[at] >> 4], hex_digits[digest[at] & 0xF]};
  }
  return digits;
}

} // namespace

std::string claim_of(const std::string& file, std::string_view content) {
  return file + std::string(claim_infix) + short_digest(content);
}

std::string copy_of_marker(const std::string& file, std::string_view content) {
  return marker_of(file) + ".kept-" + short_digest(content);
}

SideFile side_file_kind(std::string_view suffix) {
  if (suffix == scratch_of("") || is_hex_between(suffix, ".", 12, ".tmp")) {
    return SideFile::temporary;
  }
  return is_hex_between(suffix, claim_infix, 16, "") ? SideFile::claim : SideFile::none;
}

} // namespace bulkhead::lock
