#include "session-cache/memory/summary.hpp"

#include "text/unicode.hpp"

namespace bulkhead::sessions {
namespace {

template <class Number> void pack_number(Number number, std::string& packed) {
  packed.append(reinterpret_cast<const char*>(&number), sizeof number);
}

std::string_view take_bytes(std::string_view& packed, std::size_t size) {
  const std::string_view taken = packed.substr(0, size);
  packed.remove_prefix(taken.size());
  return taken;
}

template <class Number> Number unpack_number(std::string_view& packed) {
  Number number{};
  take_bytes(packed, sizeof number).copy(reinterpret_cast<char*>(&number), sizeof number);
  return number;
}

} // namespace

void pack_field(View scalar, std::string& packed) {
  pack_number(static_cast<std::uint8_t>(scalar.type()), packed);
  if (scalar.is(BH_STRING)) {
    const std::string_view text = cut_to_bytes(scalar.string(), max_field_bytes);
    pack_number(static_cast<std::uint16_t>(text.size()), packed);
    packed.append(text);
  } else if (scalar.is(BH_DOUBLE)) {
    pack_number(scalar.double_or(0), packed);
  } else if (!scalar.is_null()) {
    pack_number(scalar.raw()->as.integer, packed);
  }
}

View unpack_field(std::string_view& packed) {
  switch (unpack_number<std::uint8_t>(packed)) {
  case BH_BOOL: return bh_bool(unpack_number<std::int64_t>(packed) != 0 ? 1 : 0);
  case BH_INTEGER: return bh_integer(unpack_number<std::int64_t>(packed));
  case BH_DOUBLE: return bh_double(unpack_number<double>(packed));
  case BH_STRING: {
    const std::string_view text = take_bytes(packed, unpack_number<std::uint16_t>(packed));
    return bh_sized_string(text.data(), text.size());
  }
  default: return {};
  }
}

} // namespace bulkhead::sessions
