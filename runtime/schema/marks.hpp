// Which members or items of a value have been dealt with. The first 64 need no allocation.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace bulkhead::schema {

class Marks {
public:
  [[nodiscard]] bool has(std::size_t index) const {
    const std::size_t word = index / 64;
    return word <= rest_.size() && ((word == 0 ? first_ : rest_[word - 1]) >> index % 64 & 1U) != 0;
  }

  void add(std::size_t index) {
    const std::size_t word = index / 64;
    if (word > rest_.size()) [[unlikely]] {
      rest_.resize(word);
    }
    (word == 0 ? first_ : rest_[word - 1]) |= std::uint64_t{1} << index % 64;
  }

  void add(const Marks& others) {
    first_ |= others.first_;
    rest_.resize(std::max(rest_.size(), others.rest_.size()));
    for (std::size_t word = 0; word < others.rest_.size(); ++word) {
      rest_[word] |= others.rest_[word];
    }
  }

private:
  std::uint64_t first_ = 0;
  std::vector<std::uint64_t> rest_;
};

} // namespace bulkhead::schema
