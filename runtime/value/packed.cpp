#include "value/packed.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <span>
#include <utility>

namespace bulkhead {
namespace {

constexpr std::size_t least_shared_text = 32 * 1024;

// In values. The allocator reuses smaller blocks itself.
constexpr std::size_t smallest_spare_block = 4 * 1024;
constexpr std::size_t largest_spare_block = 1024 * 1024;

constexpr std::size_t values_for_a_file =
    (sizeof(bh_lent_file) + sizeof(bh_value) - 1) / sizeof(bh_value);

// Of a list or a map. A member is two values in a row.
std::uint64_t child_count(const bh_value& value) {
  return std::uint64_t{value.size} * (value.type == BH_MAP ? 2 : 1);
}

bool lies_in(const SharedBytes* buffer, const bh_value& text) {
  const auto address = [](const char* byte) { return reinterpret_cast<std::uintptr_t>(byte); };
  return buffer != nullptr && address(text.as.string) - address(buffer->bytes.get()) < buffer->size;
}

std::size_t text_in(const SharedBytes& buffer, const bh_value& value) {
  std::size_t size = 0;
  if (value.type == BH_STRING || value.type == BH_BYTES) {
    size = lies_in(&buffer, value) ? value.size : 0;
  } else if (value.type == BH_LIST || value.type == BH_MAP) {
    for (const bh_value& child : std::span(value.as.items, child_count(value))) {
      size += text_in(buffer, child);
    }
  }
  return size;
}

struct Extent {
  std::size_t most_files = 0;
  std::size_t files = 0;
  std::uint64_t values = 0; // below the root, keys included
  std::uint64_t text = 0;
  std::size_t strings = 0;
  const char* fault = nullptr;
  bh_status status = BH_OK;

  [[nodiscard]] std::uint64_t size() const { return (values + 1) * sizeof(bh_value) + text; }
  [[nodiscard]] std::size_t block_values() const {
    return values + (text + strings + sizeof(bh_value) - 1) / sizeof(bh_value);
  }
  [[nodiscard]] Error error() const { return {status, fault}; }

  bool refuse(bh_status code, const char* why) {
    status = code;
    fault = why;
    return false;
  }

  bool measure(View root) { return add_all({root.raw(), 1}, false, 0) && check_size(); }

private:
  bool check_size() {
    return size() <= BH_VALUE_MAX_SIZE ||
           refuse(BH_ERROR_TOO_LARGE, "a value is larger than 64 MiB");
  }

  // Only a list or a map costs a call of a function, here and in Packer.
  bool add_all(std::span<const bh_value> items, bool are_members, unsigned depth) {
    bool is_key = false;
    for (const bh_value& value : items) {
      is_key = are_members && !is_key;
      if (is_key && value.type != BH_STRING) {
        return refuse(BH_ERROR_ARGUMENT, "a map has a key that is not a string");
      }
      if (value.type < BH_STRING) {
        continue;
      }
      if (value.type > BH_MAP) {
        if (!add_file(value)) {
          return false;
        }
        continue;
      }
      if (value.as.string == nullptr && value.size != 0) {
        return refuse(BH_ERROR_ARGUMENT, "a value has a size but a null pointer");
      }
      if (value.type <= BH_BYTES) {
        text += value.size;
        ++strings;
      } else if (!add_children(value, depth + 1)) {
        return false;
      }
    }
    return true;
  }

  bool add_file(const bh_value& value) {
    if (value.type != BH_LENT_FILE) {
      return refuse(BH_ERROR_ARGUMENT, "a value has an unknown type");
    }
    if (most_files == 0) {
      return refuse(BH_ERROR_ARGUMENT,
                    "a lent file can only be in the arguments or the reply of a call");
    }
    if (const bh_lent_file* const file = bh_file_or_null(&value);
        file == nullptr || file->size < sizeof(bh_lent_file)) {
      return refuse(BH_ERROR_ARGUMENT, "a lent file is null, or lacks its `size`");
    }
    return ++files <= most_files || refuse(BH_ERROR_TOO_LARGE, "a value lends more than 16 files");
  }

  bool add_children(const bh_value& parent, unsigned depth) {
    if (depth > BH_VALUE_MAX_DEPTH) {
      return refuse(BH_ERROR_TOO_LARGE, "a value is nested more than 256 deep");
    }
    values += child_count(parent);
    return check_size() &&
           add_all({parent.as.items, child_count(parent)}, parent.type == BH_MAP, depth);
  }
};

// Fills a block: the values first, then all text.
struct Packer {
  bh_value* values;
  char* text;
  const SharedBytes* shared;

  Packer(bh_value* block, const Extent& extent, const SharedBytes* kept = nullptr)
      : values(block), text(reinterpret_cast<char*>(block + extent.values)), shared(kept) {}

  void pack(View root, bh_value& copy) { pack_all({root.raw(), 1}, &copy); }

  void pack_all(std::span<const bh_value> items, bh_value* copies) {
    for (const bh_value value : items) {
      bh_value& copy = *copies++;
      copy = value;
      if (value.type < BH_STRING) {
        copy.size = 0;
        if (value.type <= BH_BOOL) {
          copy.as.integer = static_cast<int>(value.type == BH_BOOL && value.as.integer != 0);
        }
      } else if (value.type == BH_LENT_FILE) {
        copy.size = 0;
      } else if (value.type >= BH_LIST) {
        bh_value* const children = std::exchange(values, values + child_count(value));
        copy.as.items = children;
        pack_all({value.as.items, child_count(value)}, children);
      } else if (!lies_in(shared, value)) {
        char* const start = std::exchange(text, text + value.size + 1);
        copy.as.string = start;
        start[value.size] = '\0';
        if (value.size != 0) {
          std::memcpy(start, value.as.string, value.size);
        }
      }
    }
  }
};

static_assert(BH_NULL == 0 && BH_BOOL == 1);
static_assert(sizeof(bh_value) == 16 && sizeof(bh_member) == 32);

} // namespace

Result<std::size_t> measure_value(View value) {
  Extent extent;
  if (!extent.measure(value)) {
    return extent.error();
  }
  return extent.size();
}

Result<std::size_t> measure_with_files(View value) {
  Extent extent{.most_files = BH_VALUE_MAX_FILES};
  if (!extent.measure(value)) {
    return extent.error();
  }
  return extent.size();
}

Result<std::size_t> count_lent_files(View value) {
  Extent extent{.most_files = BH_VALUE_MAX_FILES};
  if (!extent.measure(value)) {
    return extent.error();
  }
  return extent.files;
}

// The block begins with the number of its files. Then come the copies of those that cannot be
// retained, since they are a lender's own, behind all else.
bh_value* export_value(View value) {
  Extent extent{.most_files = BH_VALUE_MAX_FILES};
  if (!extent.measure(value)) {
    throw bh::Exception(extent.error());
  }
  auto* block = new bh_value[2 + extent.block_values() + extent.files * values_for_a_file];
  block[0] = bh_integer(static_cast<std::int64_t>(extent.files));
  Packer(block + 2, extent).pack(value, block[1]);
  if (extent.files != 0) {
    bh_value* room = block + 2 + extent.block_values();
    for_each_lent_file(block[1], [&](const bh_value& each) {
      const bh_lent_file* const file = bh_file_or_null(&each);
      if (file->retain != nullptr) {
        return file->retain(file);
      }
      const_cast<bh_value&>(each) =
          bh_lend(new (std::exchange(room, room + values_for_a_file)) bh_lent_file(*file));
    });
  }
  return block + 1;
}

void free_exported_value(bh_value* value) {
  if (value == nullptr) {
    return;
  }
  if (value[-1].as.integer != 0) {
    for_each_lent_file(*value, [](const bh_value& each) {
      if (const bh_lent_file* const file = bh_file_or_null(&each); file->retain != nullptr) {
        file->release(file);
      }
    });
  }
  delete[](value - 1);
}

SpareBlocks::Block SpareBlocks::take(std::size_t& capacity) {
  for (auto& [block, size] : blocks_) {
    if (block && size >= capacity && size - capacity <= capacity / 4) {
      capacity = size;
      return std::move(block);
    }
  }
  return nullptr;
}

void SpareBlocks::keep(Block block, std::size_t capacity) {
  if (capacity < smallest_spare_block || capacity > largest_spare_block) {
    return;
  }
  auto* const vacant = std::ranges::find_if(blocks_, [](const auto& each) { return !each.first; });
  auto& [kept, size] = vacant != blocks_.end() ? *vacant : blocks_.at(next_++ % blocks_.size());
  kept = std::move(block);
  size = capacity;
}

bool SpareBlocks::empty() const {
  return std::ranges::all_of(blocks_, [](const auto& each) { return each.first == nullptr; });
}

Result<void> PackedValue::assign(View value, const SharedBytes* lent) {
  return copy(value, 0, lent, nullptr);
}

Result<void> PackedValue::assign_with_files(View value, const SharedBytes* lent,
                                            SpareBlocks* spare) {
  return copy(value, BH_VALUE_MAX_FILES, lent, spare);
}

Result<void> PackedValue::copy(View value, std::size_t most_files, const SharedBytes* lent,
                               SpareBlocks* spare) {
  Extent extent{.most_files = most_files};
  if (!extent.measure(value)) {
    return extent.error();
  }
  const std::size_t size = extent.size();
  const SharedBytes* shared = nullptr;
  if (lent != nullptr && extent.text >= least_shared_text) {
    // Only the value counts toward the bounds on memory, so it must not hold much more.
    if (const std::size_t there = text_in(*lent, *value.raw()); there >= lent->size / 8 * 7) {
      shared = lent;
      extent.text -= there;
    }
  }
  if (std::size_t needed = extent.block_values(); needed > capacity_) {
    SpareBlocks::Block reused = spare != nullptr ? spare->take(needed) : nullptr;
    block_ = reused ? std::move(reused) : std::make_unique_for_overwrite<bh_value[]>(needed);
    capacity_ = needed;
  }
  Packer(block_.get(), extent, shared).pack(value, root_);
  shared_ = shared != nullptr ? shared->bytes : nullptr;
  size_ = static_cast<std::uint32_t>(size);
  files_ = static_cast<std::uint32_t>(extent.files);
  return {};
}

} // namespace bulkhead
