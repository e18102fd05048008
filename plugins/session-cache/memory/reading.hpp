// What is known about one record: the vocabulary of the readers, the inventory and the index.
#pragma once

#include <bulkhead/ext/fs.h>

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>

namespace bulkhead::sessions {

enum class Validity : std::uint8_t { absent, loaded, corrupt, unsupported, unreadable };

constexpr std::string_view name_of(Validity validity) {
  constexpr std::string_view names[] = {"absent", "loaded", "corrupt", "unsupported", "unreadable"};
  return names[static_cast<std::size_t>(validity)];
}

// Tells one state of a file from another.
struct FileVersion {
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  std::uint64_t bytes = 0;
  std::int64_t modified_ns = 0;
  std::int64_t changed_ns = 0;

  static FileVersion of(const bh_file_info& info) {
    return {info.device, info.inode, info.bytes, info.modified_ns, info.changed_ns};
  }
  bool operator==(const FileVersion&) const = default;

  // Whether every write after `now_ns` must give another version. File times move in ticks, so a
  // second write within the tick of the first can leave them as they are. Times in whole
  // hundredths of a second indicate a file system whose tick may be two seconds.
  [[nodiscard]] bool is_stable_at(std::int64_t now_ns) const {
    const std::int64_t tick_ns = changed_ns % 10'000'000 == 0 ? 2'100'000'000 : 50'000'000;
    return changed_ns < now_ns - tick_ns;
  }
};

// Sorts after every real time.
inline constexpr std::int64_t no_time = std::numeric_limits<std::int64_t>::min();

struct Reading {
  Validity validity = Validity::absent;
  bool reusable = false; // it holds for as long as the file has `version`
  FileVersion version{};
  std::int64_t time = no_time; // its place in the list
  std::string_view text{};     // the packed summary if loaded, or else the reason why not
};

struct Finding {
  std::string_view id;
  Reading reading;
};

inline constexpr std::size_t max_id_size = 250;
inline constexpr std::string_view record_suffix = ".json";

// The file that stays in an emptied directory, so that the single file does not count again.
// It is not a record.
inline constexpr std::string_view placeholder_id = "bulkhead-placeholder";

// Some editors put these bytes before the text of a file.
constexpr std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view mark = "\xEF\xBB\xBF";
  return text.substr(text.starts_with(mark) ? mark.size() : 0);
}

inline std::string record_path(std::string_view directory, std::string_view id) {
  return std::string(directory).append("/").append(id).append(record_suffix);
}

} // namespace bulkhead::sessions
