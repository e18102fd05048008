#include "sandbox/ip_address.hpp"

#include <uv.h>

#include <algorithm>

namespace bulkhead {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view v4_mapped_prefix = "\0\0\0\0\0\0\0\0\0\0\xff\xff"sv;

struct AddressBlock {
  std::array<std::uint8_t, 12> start;
  unsigned bits;

  [[nodiscard]] bool holds(std::string_view address) const {
    for (unsigned bit = 0; bit < bits; ++bit) {
      const unsigned difference = start.at(bit / 8) ^ static_cast<std::uint8_t>(address[bit / 8]);
      if ((difference & 0x80U >> bit % 8) != 0) {
        return false;
      }
    }
    return true;
  }
};

constexpr std::array<AddressBlock, 9> inner_v4_blocks{{{{0}, 8},
                                                       {{10}, 8},
                                                       {{100, 64}, 10},
                                                       {{127}, 8},
                                                       {{169, 254}, 16},
                                                       {{172, 16}, 12},
                                                       {{192, 0, 0}, 24},
                                                       {{192, 168}, 16},
                                                       {{224}, 3}}};

constexpr AddressBlock global_v6_block{{0x20}, 3};
constexpr AddressBlock nat64_block{{0, 0x64, 0xff, 0x9b}, 96};
constexpr AddressBlock six_to_four_block{{0x20, 0x02}, 16};

bool is_public_v4(std::string_view address) {
  return std::ranges::none_of(inner_v4_blocks,
                              [&](const AddressBlock& block) { return block.holds(address); });
}

} // namespace

std::optional<IpAddress> IpAddress::parse(std::string_view text) {
  const bool v6 = text.find(':') != std::string_view::npos;
  std::array<char, 16> bytes{};
  if (text.find_first_of("%\0"sv) != std::string_view::npos ||
      uv_inet_pton(v6 ? AF_INET6 : AF_INET, std::string(text).c_str(), bytes.data()) != 0) {
    return std::nullopt;
  }
  return of_bytes({bytes.data(), v6 ? 16U : 4U});
}

IpAddress IpAddress::of_bytes(std::string_view bytes) {
  IpAddress address;
  v4_mapped_prefix.copy(address.bytes_.data(), v4_mapped_prefix.size());
  bytes.copy(&address.bytes_.at(bytes.size() == 4 ? 12 : 0), bytes.size() == 4 ? 4 : 16);
  return address;
}

IpAddress IpAddress::loopback(bool v6) {
  return of_bytes(v6 ? "\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\1"sv : "\x7f\0\0\1"sv);
}

bool IpAddress::is_v4() const {
  return std::string_view(bytes_.data(), bytes_.size()).starts_with(v4_mapped_prefix);
}

bool IpAddress::is_loopback() const {
  return is_v4() ? bytes().front() == '\x7f' : *this == loopback(true);
}

bool IpAddress::is_public() const {
  const std::string_view own = bytes();
  if (is_v4()) {
    return is_public_v4(own);
  }
  if (nat64_block.holds(own)) {
    return is_public_v4(own.substr(12));
  }
  return six_to_four_block.holds(own) ? is_public_v4(own.substr(2)) : global_v6_block.holds(own);
}

std::string_view IpAddress::bytes() const {
  return std::string_view(bytes_.data(), bytes_.size()).substr(is_v4() ? 12 : 0);
}

std::string IpAddress::text() const {
  std::array<char, 64> text{};
  uv_inet_ntop(is_v4() ? AF_INET : AF_INET6, bytes().data(), text.data(), text.size());
  return text.data();
}

} // namespace bulkhead
