#include "session-cache/older_layout/single_file.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "session-cache/files/ids.hpp"

namespace bulkhead::sessions {
namespace {

// Finds the end of a JSON value that arrives in pieces. It validates nothing.
class ValueEnd {
public:
  [[nodiscard]] bool found() const { return found_; }

  // Gives how much of `piece` belongs to the value.
  std::size_t feed(std::string_view piece) {
    for (std::size_t at = 0; at < piece.size(); ++at) {
      const char next = piece[at];
      if (in_string_) {
        in_string_ = escaped_ || next != '"';
        escaped_ = !escaped_ && next == '\\';
      } else if (next == '"') {
        in_string_ = true;
      } else if (next == '{' || next == '[') {
        ++depth_;
      } else if (depth_ == 0 && (next == ',' || next == ':' || next == '}' || next == ']')) {
        found_ = true;
        return at;
      } else if (next == '}' || next == ']') {
        --depth_;
      }
    }
    return piece.size();
  }

private:
  std::size_t depth_ = 0;
  bool in_string_ = false;
  bool escaped_ = false;
  bool found_ = false;
};

constexpr std::string_view json_spaces = " \t\r\n";

} // namespace

// Walks the outer maps. A failure is thrown, to leave them all at once.
class SingleFile::Stream {
public:
  explicit Stream(const SingleFile& file, std::uint64_t offset = 0) : file_(file), end_(offset) {}

  [[nodiscard]] std::uint64_t offset() const { return end_ - rest_.size(); }

  // Calls `member` at each value of a map, which it must consume. Gives false as soon as that does.
  bool members(const std::function<bool(std::string_view key)>& member) {
    expect('{');
    if (accept('}')) {
      return true;
    }
    std::string key;
    do {
      key.clear();
      skip_spaces();
      value(key, 4096);
      key.resize(key.find_last_not_of(json_spaces) + 1);
      if (key.size() < 2 || key.front() != '"' || key.back() != '"') {
        fail();
      }
      expect(':');
      skip_spaces();
      if (!member(std::string_view(key).substr(1, key.size() - 2))) {
        return false;
      }
    } while (accept(','));
    expect('}');
    return true;
  }

  // Appends the next value to `text`, unless it is longer than `limit`.
  bool value(std::string& text, std::size_t limit) {
    const std::uint64_t start = offset();
    for (ValueEnd end; !end.found();) {
      fill();
      const std::size_t size = end.feed(rest_);
      if (offset() + size - start <= limit) {
        text.append(rest_.substr(0, size));
      }
      rest_.remove_prefix(size);
    }
    return offset() - start <= limit;
  }

  // Gives `take` the next `count` bytes, piece by piece.
  void pass_on(std::uint64_t count, const std::function<void(std::string_view)>& take) {
    while (count != 0) {
      fill();
      const std::string_view piece = rest_.substr(0, count);
      take(piece);
      rest_.remove_prefix(piece.size());
      count -= piece.size();
    }
  }

  bool skip_value() {
    std::string nothing;
    value(nothing, 0);
    return true;
  }

  // Descends into the map that is the member `name` of the next map.
  bool within(std::string_view name, const std::function<bool()>& inside) {
    return members([&](std::string_view key) { return key == name ? inside() : skip_value(); });
  }

private:
  [[noreturn]] void fail() const {
    throw bh::Exception(BH_ERROR_CORRUPT,
                        fmt::format("it is malformed or cut off at byte {}", offset()));
  }

  void fill() {
    if (!rest_.empty()) {
      return;
    }
    JobFiles& disk = file_.disk_;
    disk.job().may_continue().check();
    const bh::JobFile file = *disk.open(file_.path_, BH_OPEN_READ);
    rest_ = {buffer_.data(), *file.read(end_, buffer_)};
    if (std::exchange(end_, end_ + rest_.size()) == 0) {
      rest_ = without_byte_order_mark(rest_);
    }
    if (FileVersion::of(*disk.stat(file)) != file_.version_) {
      throw bh::Exception({BH_ERROR_CONFLICT, "it changed while it was read", "", true});
    }
    if (rest_.empty()) {
      fail();
    }
  }

  void skip_spaces() {
    do {
      fill();
      rest_.remove_prefix(std::min(rest_.find_first_not_of(json_spaces), rest_.size()));
    } while (rest_.empty());
  }

  bool accept(char wanted) {
    skip_spaces();
    const bool present = rest_.front() == wanted;
    rest_.remove_prefix(present ? 1 : 0);
    return present;
  }

  void expect(char wanted) {
    if (!accept(wanted)) {
      fail();
    }
  }

  const SingleFile& file_;
  std::string buffer_ = std::string(std::size_t{256} * 1024, '\0');
  std::string_view rest_;
  std::uint64_t end_;
};

// A pass of its own, since `unit` need not come first. It nearly always does.
std::string SingleFile::document_opening() {
  Stream stream(*this);
  std::string stamp;
  stream.within("unit", [&] {
    return stream.within("version", [&] {
      stamp = stream.value(stamp, 64) ? stamp : "";
      return false;
    });
  });
  if (stamp.empty()) {
    throw bh::Exception(BH_ERROR_CORRUPT, "it has no version stamp");
  }
  return "{\"version\":" + stamp + ",\"record\":";
}

Result<> SingleFile::read(std::size_t max_record_bytes,
                          const std::function<bool(const EmbeddedRecord&)>& visit) try {
  const std::string opening = document_opening();
  Stream stream(*this);
  std::string document;
  const auto record = [&](std::string_view key) {
    FileVersion location = version_;
    location.inode = stream.offset();
    document = opening;
    if (stream.value(document, max_record_bytes)) {
      document += '}';
    } else {
      document.clear();
    }
    location.bytes = stream.offset() - location.inode;
    return visit({stored_id_of_json_key(key), location, document});
  };
  stream.within("tables",
                [&] { return stream.within("sessions", [&] { return stream.members(record); }); });
  return {};
} catch (const bh::Exception& failure) {
  return failure.error();
}

Result<> SingleFile::copy(const FileVersion& location,
                          const std::function<void(std::string_view)>& take) try {
  take(document_opening());
  Stream(*this, location.inode).pass_on(location.bytes, take);
  take("}");
  return {};
} catch (const bh::Exception& failure) {
  return failure.error();
}

Result<std::string> SingleFile::find(std::string_view id, std::optional<FileVersion> location,
                                     std::size_t max_record_bytes) try {
  if (location && location->device == version_.device &&
      location->modified_ns == version_.modified_ns &&
      location->changed_ns == version_.changed_ns) {
    std::string document = document_opening();
    return Stream(*this, location->inode).value(document, max_record_bytes) ? document + '}' : "";
  }
  Result<std::string> found = Error{BH_ERROR_NOT_FOUND, "it has no such record"};
  read(max_record_bytes, [&](const EmbeddedRecord& record) {
    if (record.id == id) {
      found = record.document;
    }
    return !found;
  }).check();
  return found;
} catch (const bh::Exception& failure) {
  return failure.error();
}

} // namespace bulkhead::sessions
