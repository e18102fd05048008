#include "value/binary.hpp"

#include <span>

namespace bulkhead {
namespace {

struct StringByteSink final : ByteSink {
  void write(std::string_view bytes) override { out += bytes; }
  std::string out;
};

[[noreturn]] void refuse_encoding(const char* why) {
  throw bh::Exception(BH_ERROR_CORRUPT, why);
}

// If `values` is too small, it only checks and counts, and has to run again with room for as many.
class BinaryDecoder {
public:
  BinaryDecoder(std::string_view bytes, std::span<bh_value> values, std::vector<bh_value*>* files)
      : next_(bytes.data()), end_(bytes.data() + bytes.size()), values_(values), files_(files) {}

  // Gives how many values there are. The first is the root.
  std::size_t decode() {
    if (files_ != nullptr) {
      files_->clear();
    }
    decode_values(1, false, 0);
    if (next_ != end_) {
      refuse_encoding("bytes follow the value");
    }
    return count_;
  }

private:
  const char* take(std::size_t size) {
    if (size > static_cast<std::size_t>(end_ - next_)) {
      refuse_encoding("a value is cut off");
    }
    return std::exchange(next_, next_ + size);
  }

  template <class Number> Number take_number() {
    Number number{};
    std::memcpy(&number, take(sizeof number), sizeof number);
    return number;
  }

  void note_file(bh_value& value) {
    if (files_->size() == BH_VALUE_MAX_FILES) {
      refuse_encoding("a value lends too many files");
    }
    files_->push_back(&value);
  }

  const bh_value* decode_values(std::uint64_t count, bool of_map, unsigned depth) {
    if (depth > BH_VALUE_MAX_DEPTH + 2 || count_ + count > largest_encoding / sizeof(bh_value)) {
      refuse_encoding("a value is too deep or too large");
    }
    bh_value* const first = count_ + count <= values_.size() ? values_.data() + count_ : nullptr;
    count_ += count;
    bh_value unkept{};
    for (std::size_t index = 0; index < count; ++index) {
      bh_value& value = first != nullptr ? first[index] : unkept;
      const auto type = take_number<std::uint8_t>();
      if (type > BH_MAP && (type != BH_LENT_FILE || files_ == nullptr)) {
        refuse_encoding("a value has an unknown type");
      }
      if (of_map && index % 2 == 0 && type != BH_STRING) {
        refuse_encoding("a key is not a string");
      }
      const auto size = type >= BH_STRING ? take_number<std::uint32_t>() : 0;
      value.type = type;
      value.size = size;
      if (type < BH_STRING) {
        value.as.integer = type != BH_NULL ? take_number<std::int64_t>() : 0;
      } else if (type == BH_LENT_FILE) {
        value.as.integer = take_number<std::int64_t>();
        note_file(value);
      } else if (type >= BH_LIST) {
        const bool is_map = type == BH_MAP;
        value.as.items = decode_values(std::uint64_t{size} * (is_map ? 2 : 1), is_map, depth + 1);
      } else if (value.as.string = take(std::size_t{size} + 1); value.as.string[size] != '\0') {
        refuse_encoding("a text lacks its end");
      }
    }
    return first;
  }

  const char* next_;
  const char* end_;
  std::span<bh_value> values_;
  std::vector<bh_value*>* files_;
  std::size_t count_ = 0;
};

} // namespace

std::size_t encoded_size_of_children(const bh_value& value, FilesInValue* files) {
  if (value.type == BH_LENT_FILE) {
    if (files != nullptr) {
      files->push_back(bh_file_or_null(&value));
    }
    return sizeof(bh_lent_file::position);
  }
  std::size_t size = 0;
  for (const bh_value& item : View(value).items()) {
    size += encoded_size(item, files);
  }
  for (const bh_member& member : View(value).members()) {
    size += encoded_size(member.key) + encoded_size(member.value, files);
  }
  return size;
}

std::string encode_value(View value) {
  StringByteSink sink;
  BinaryEncoder encoder(sink);
  encoder.add(*value.raw());
  encoder.flush();
  return std::move(sink.out);
}

View decode_value(std::string_view bytes, std::vector<bh_value>& room,
                  std::vector<bh_value*>* files) {
  if (const std::size_t count = BinaryDecoder(bytes, room, files).decode(); count > room.size()) {
    room.resize(count);
    BinaryDecoder(bytes, room, files).decode();
  }
  return room.front();
}

} // namespace bulkhead
