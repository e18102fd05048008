// SHA-256, for names of files and versions of their content. Other programs name their claims to a
// lock by this hash, so it cannot be another. It is not worth a cryptographic library.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace bulkhead {

using Digest = std::array<std::uint8_t, 32>;

Digest sha256(std::string_view bytes);

} // namespace bulkhead
