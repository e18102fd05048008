#include "value/packed.hpp"

#include <cstdint>
#include <cstring>
#include <span>
#include <utility>

namespace bulkhead {
namespace {

constexpr std::size_t least_shared_text = 32 * 1024;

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
  } else if (value.type >= BH_LIST) {
    for (const bh_value& child : std::span(value.as.items, child_count(value))) {
      size += text_in(buffer, child);
    }
  }
  return size;
}

struct Extent {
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
        return refuse(BH_ERROR_ARGUMENT, "a value has an unknown type");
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

bh_value* export_value(View value) {
  Extent extent;
  if (!extent.measure(value)) {
    throw bh::Exception(extent.error());
  }
  auto* block = new bh_value[extent.block_values() + 1];
  Packer(block + 1, extent).pack(value, block[0]);
  return block;
}

void free_exported_value(bh_value* value) {
  delete[] value;
}

Result<void> PackedValue::assign(View value, const SharedBytes* lent) {
  Extent extent;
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
  if (extent.block_values() > capacity_) {
    block_ = std::make_unique_for_overwrite<bh_value[]>(extent.block_values());
    capacity_ = extent.block_values();
  }
  Packer(block_.get(), extent, shared).pack(value, root_);
  shared_ = shared != nullptr ? shared->bytes : nullptr;
  size_ = size;
  return {};
}

} // namespace bulkhead
