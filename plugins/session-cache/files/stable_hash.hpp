// A hash that is the same in every release and on every machine, for what is stored: FNV-1a of 64
// bits. It tells accidental differences only.
#pragma once

#include <cstdint>
#include <string_view>

namespace bulkhead::sessions {

// To hash a text in pieces, pass the hash of the pieces before.
constexpr std::uint64_t stable_hash(std::string_view text,
                                    std::uint64_t hash = 0xcbf29ce484222325) {
  for (const char byte : text) {
    hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  }
  return hash;
}

} // namespace bulkhead::sessions
