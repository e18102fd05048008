// Values as bytes that are quick to write and to read, for the wire to a helper and for caches.
// Only the release and the kind of CPU that wrote them read them.
#pragma once

#include <array>
#include <cstring>
#include <string>
#include <utility>
#include <vector>

#include "base/result.hpp"

namespace bulkhead {

// A whole value, and a few small ones around it.
inline constexpr std::size_t largest_encoding = BH_VALUE_MAX_SIZE + 64 * 1024;

class ByteSink {
public:
  virtual void write(std::string_view bytes) = 0;

protected:
  ~ByteSink() = default;
};

using FilesInValue = std::vector<const bh_lent_file*>;

std::size_t encoded_size_of_children(const bh_value& value, FilesInValue* files);

// The files that it lends are added to `files`, in their order.
inline std::size_t encoded_size(const bh_value& value, FilesInValue* files = nullptr) {
  if (value.type < BH_STRING) {
    return value.type == BH_NULL ? 1 : 9;
  }
  return value.type <= BH_BYTES ? std::size_t{6} + value.size
                                : 5 + encoded_size_of_children(value, files);
}

// Gathers the small parts, so that a short value is one write.
class BinaryEncoder { // NOLINT(*-member-init): the buffer is written before it is read
public:
  explicit BinaryEncoder(ByteSink& sink) : sink_(sink) {} // NOLINT(*-member-init)

  template <class... Numbers> void add_numbers(Numbers... numbers) {
    constexpr std::size_t size = (sizeof numbers + ...);
    if (buffer_.size() - used_ < size) {
      flush();
    }
    char* next = buffer_.data() + std::exchange(used_, used_ + size);
    ((std::memcpy(next, &numbers, sizeof numbers), next += sizeof numbers), ...);
  }

  // A type, then nothing, eight bytes, or a size and the contents. Text is followed by a NUL.
  void add(const bh_value& value) {
    const auto type = static_cast<std::uint8_t>(value.type);
    if (type == BH_NULL) {
      add_numbers(type);
    } else if (type < BH_STRING) {
      add_numbers(type, value.as.integer);
    } else if (type <= BH_BYTES) {
      add_numbers(type, value.size);
      add_text({value.size != 0 ? value.as.string : "", value.size});
      add_numbers('\0');
    } else if (type == BH_LENT_FILE) {
      add_numbers(type, bh_file_or_null(&value)->access, bh_file_or_null(&value)->position);
    } else {
      add_numbers(type, value.size);
      add_children(value);
    }
  }

  void flush() { sink_.write({buffer_.data(), std::exchange(used_, 0)}); }

private:
  void add_children(const bh_value& value) {
    for (const bh_value& item : View(value).items()) {
      add(item);
    }
    for (const bh_member& member : View(value).members()) {
      add(member.key);
      add(member.value);
    }
  }

  void add_text(std::string_view text) {
    if (text.size() > buffer_.size() - used_) {
      flush();
      return sink_.write(text);
    }
    std::memcpy(buffer_.data() + std::exchange(used_, used_ + text.size()), text.data(),
                text.size());
  }

  ByteSink& sink_;
  std::array<char, 2048> buffer_;
  std::size_t used_ = 0;
};

// The value must be well formed.
std::string encode_value(View value);

// It trusts none of the bytes, and throws BH_ERROR_CORRUPT. The result has its texts in `bytes`,
// and its lists and maps in `room`.
//
// With `files` it takes lent files too, and lists them there. Each has its access as its `size`,
// and its position as its integer, until the caller has put a bh_lent_file in their place.
View decode_value(std::string_view bytes, std::vector<bh_value>& room,
                  std::vector<bh_value*>* files = nullptr);

} // namespace bulkhead
