#include "session-cache/files/moves.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "session-cache/memory/reading.hpp"

namespace bulkhead::sessions {
namespace {

constexpr std::size_t longest_file_name = 255;

std::string directory_part(const std::string& path) {
  return path.substr(0, path.rfind('/'));
}

// Between two file systems. The copy is durable before it gets its name, and the original goes only
// if it is still what was copied: BH_ERROR_CONFLICT otherwise.
Result<> move_by_copy(JobFiles& disk, const Settings& settings, const std::string& from,
                      const std::string& to) {
  const Result<bh_file_info> before = disk.stat(from);
  if (!before) {
    return before.error();
  }
  std::string bytes(std::min<std::uint64_t>(before->bytes, settings.max_record_bytes), 0);
  bh_file_info copied;
  if (Result<> read = disk.read_file(from, bytes, copied); !read) {
    return read;
  }
  bytes.resize(copied.bytes);
  const std::string draft = temporary_name(directory_part(to) + "/moving");
  disk.replace_file(draft, bytes, private_file).check();
  if (Result<> named = disk.rename(draft, to, BH_RENAME_NO_REPLACE); !named) {
    static_cast<void>(disk.remove(draft));
    return named;
  }
  flush_path(disk, directory_part(to), BH_OPEN_DIRECTORY).check();
  if (const auto now = disk.stat(from); now && FileVersion::of(*now) != FileVersion::of(copied)) {
    return Error{BH_ERROR_CONFLICT, from + " changed while it was copied"};
  }
  return disk.remove(from);
}

Result<> move_without_replacing(JobFiles& disk, const Settings& settings, const std::string& from,
                                const std::string& to) {
  const Result<> renamed = disk.rename(from, to, BH_RENAME_NO_REPLACE);
  return renamed.status() == BH_ERROR_UNSUPPORTED ? move_by_copy(disk, settings, from, to)
                                                  : renamed;
}

bool has_moved(JobFiles& disk, const std::string& from, const Result<>& moved) {
  if (moved.status() == BH_ERROR_EXISTS || moved.status() == BH_ERROR_CONFLICT ||
      (!moved && !disk.stat(from, BH_STAT_NO_FOLLOW))) {
    return false;
  }
  moved.check();
  return true;
}

void set_aside(JobFiles& disk, const std::string& path) {
  const std::string name = path.substr(path.rfind('/') + 1);
  Result<> renamed = Error{BH_ERROR_EXISTS};
  for (int number = 1; renamed.status() == BH_ERROR_EXISTS; ++number) {
    const std::string mark = fmt::format("bak.{}", number);
    std::string aside = fmt::format("{}.{}", path, mark);
    if (name.size() + 1 + mark.size() > longest_file_name) {
      aside = fmt::format("{}/{}/{}", directory_part(path), mark, name);
      disk.make_directory(directory_part(aside), private_directory).check();
    }
    renamed = disk.rename(path, aside, BH_RENAME_NO_REPLACE);
  }
  if (renamed.status() != BH_ERROR_NOT_FOUND) { // else another process has done it
    renamed.check();
  }
}

} // namespace

bool move_unless_taken(JobFiles& disk, const Settings& settings, const std::string& from,
                       const std::string& to) {
  return has_moved(disk, from, move_without_replacing(disk, settings, from, to));
}

bool move_and_keep_earlier(JobFiles& disk, const Settings& settings, const std::string& from,
                           const std::string& to) {
  Result<> moved = move_without_replacing(disk, settings, from, to);
  while (moved.status() == BH_ERROR_EXISTS && disk.stat(from, BH_STAT_NO_FOLLOW)) {
    disk.job().may_continue().check();
    set_aside(disk, to);
    moved = move_without_replacing(disk, settings, from, to);
  }
  return has_moved(disk, from, moved);
}

} // namespace bulkhead::sessions
