// Checks a value that a plugin or a host has passed, and copies it into one block of memory.
#pragma once

#include <cstddef>
#include <memory>

#include "base/result.hpp"

namespace bulkhead {

// Checks that a value is well formed and within the limits, and gives its size as value.h counts.
Result<std::size_t> measure_value(View value);

// A copy of a well-formed value in one block, for bh_value_free.
bh_value* export_value(View value);
void free_exported_value(bh_value* value);

// A buffer whose texts a PackedValue may keep where they are, by sharing it. Each text in it is
// followed by a NUL, and none changes while the buffer has a second owner.
struct SharedBytes {
  std::shared_ptr<char[]> bytes;
  std::size_t size = 0;
};

// Holds a copy, and keeps its block for the next one.
class PackedValue {
public:
  // It shares `lent` if the value is large, lies in that buffer, and nearly fills it.
  Result<void> assign(View value, const SharedBytes* lent = nullptr);

  // Becomes null, and gives up its block if that has more than `most_kept` bytes.
  static constexpr std::size_t usually_kept = std::size_t{16} * 1024;
  void clear(std::size_t most_kept = usually_kept) {
    root_ = {};
    size_ = 0;
    shared_.reset();
    if (capacity() > most_kept) {
      block_.reset();
      capacity_ = 0;
    }
  }

  [[nodiscard]] const bh_value* raw() const { return &root_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t capacity() const { return capacity_ * sizeof(bh_value); }

private:
  bh_value root_{};
  std::unique_ptr<bh_value[]> block_;
  std::shared_ptr<char[]> shared_;
  std::size_t capacity_ = 0; // in values
  std::size_t size_ = 0;
};

} // namespace bulkhead
