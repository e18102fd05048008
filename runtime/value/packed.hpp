// Checks a value that a plugin or a host has passed, and copies it into one block of memory.
#pragma once

#include <array>
#include <cstddef>
#include <memory>

#include "base/result.hpp"

namespace bulkhead {

// Checks that a value is well formed and within the limits, and gives its size as value.h counts.
// It refuses lent files.
Result<std::size_t> measure_value(View value);

// The same for the arguments or the reply of a call. The second gives how many files it lends.
Result<std::size_t> measure_with_files(View value);
Result<std::size_t> count_lent_files(View value);

// Calls `visit` with each value of the type BH_LENT_FILE in a well-formed value.
template <class Visit> void for_each_lent_file(const bh_value& value, Visit&& visit) {
  if (value.type == BH_LENT_FILE) {
    visit(value);
  }
  for (const bh_value& item : View(value).items()) {
    for_each_lent_file(item, visit);
  }
  for (const bh_member& member : View(value).members()) {
    for_each_lent_file(member.value, visit);
  }
}

// A copy of a value in one block, for bh_value_free. It retains the files in it. Throws if the
// value is malformed.
bh_value* export_value(View value);
void free_exported_value(bh_value* value);

// A buffer whose texts a PackedValue may keep where they are, by sharing it. Each text in it is
// followed by a NUL, and none changes while the buffer has a second owner.
struct SharedBytes {
  std::shared_ptr<char[]> bytes;
  std::size_t size = 0;
};

// Large blocks that values have given up. Fresh pages cost more than the copy that fills them.
class SpareBlocks {
public:
  using Block = std::unique_ptr<bh_value[]>;

  // Null unless it has one of at least `capacity` values, and not much more. Stores the real
  // number.
  Block take(std::size_t& capacity);
  void keep(Block block, std::size_t capacity);

  [[nodiscard]] bool empty() const;
  void clear() { blocks_ = {}; }

private:
  std::array<std::pair<Block, std::size_t>, 4> blocks_;
  std::size_t next_ = 0;
};

// Holds a copy, and keeps its block for the next one.
class PackedValue {
public:
  // It shares `lent` if the value is large, lies in that buffer, and nearly fills it.
  Result<void> assign(View value, const SharedBytes* lent = nullptr);

  // The same for the arguments or the reply of a call. It does not copy or retain a bh_lent_file.
  Result<void> assign_with_files(View value, const SharedBytes* lent, SpareBlocks* spare);

  // Becomes null, and gives up its block if that has more than `most_kept` bytes.
  static constexpr std::size_t usually_kept = std::size_t{16} * 1024;
  void clear(std::size_t most_kept = usually_kept, SpareBlocks* spare = nullptr) {
    root_ = {};
    size_ = files_ = 0;
    shared_.reset();
    if (capacity() > most_kept) {
      if (spare != nullptr) {
        spare->keep(std::move(block_), capacity_);
      }
      block_.reset();
      capacity_ = 0;
    }
  }

  [[nodiscard]] const bh_value* raw() const { return &root_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t capacity() const { return capacity_ * sizeof(bh_value); }
  [[nodiscard]] std::size_t files() const { return files_; }

private:
  Result<void> copy(View value, std::size_t most_files, const SharedBytes* lent,
                    SpareBlocks* spare);

  bh_value root_{};
  std::unique_ptr<bh_value[]> block_;
  std::shared_ptr<char[]> shared_;
  std::size_t capacity_ = 0; // in values
  std::uint32_t size_ = 0;
  std::uint32_t files_ = 0;
};

} // namespace bulkhead
