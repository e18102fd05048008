#include "session-cache/older_layout/unpack_note.hpp"

#include <fmt/format.h>

#include "session-cache/files/stable_hash.hpp"

namespace bulkhead::sessions {
namespace {

constexpr std::size_t max_note_bytes = 1024;

std::string unpack_note_path(const Settings& settings) {
  return settings.state + "/unpacked.json";
}

// In hex. BH_ERROR_CONFLICT unless the file had `version` throughout.
Result<std::string> single_file_checksum(JobFiles& disk, const Settings& settings,
                                         const FileVersion& version) try {
  const bh::JobFile file = *disk.open(settings.single_file, BH_OPEN_READ);
  std::string buffer(std::size_t{256} * 1024, '\0');
  std::uint64_t hash = stable_hash("");
  std::uint64_t offset = 0;
  while (const std::size_t count = *file.read(offset, buffer)) {
    disk.job().may_continue().check();
    hash = stable_hash({buffer.data(), count}, hash);
    offset += count;
  }
  if (FileVersion::of(*disk.stat(file)) != version) {
    return Error{BH_ERROR_CONFLICT, "it changed while it was read"};
  }
  return fmt::format("{:016x}", hash);
} catch (const bh::Exception& failure) {
  return failure.error();
}

Result<bool> differs_from_note(JobFiles& disk, Cache& cache) try {
  const Settings& settings = cache.settings;
  const Result<bh_file_info> present = disk.stat(settings.single_file);
  if (!present) {
    return present.error();
  }
  const FileVersion version = FileVersion::of(*present);
  if (cache.single_file_compared && cache.single_file_compared->first == version) {
    return cache.single_file_compared->second;
  }
  std::string text(max_note_bytes, '\0');
  bh_file_info info;
  disk.read_file(unpack_note_path(settings), text, info).check();
  text.resize(info.bytes);
  const Value note = *cache.context.from_json(text);
  if (!note["checksum"].is(BH_STRING)) {
    return false;
  }
  // With the same size and time the file counts as unchanged, and is not read for its checksum.
  const bool differs =
      note["bytes"].integer_or(-1) != static_cast<std::int64_t>(version.bytes) ||
      (note["modified_ns"].integer_or(0) != version.modified_ns &&
       note["checksum"].string() != *single_file_checksum(disk, settings, version));
  cache.single_file_compared = {version, differs};
  return differs;
} catch (const bh::Exception& failure) {
  return failure.error();
}

} // namespace

Result<> write_unpack_note(JobFiles& disk, const Cache& cache, const FileVersion& unpacked) {
  const Settings& settings = cache.settings;
  const std::string path = unpack_note_path(settings);
  static_cast<void>(disk.remove(path)); // that of an earlier unpacking must not outlive a failure
  const Result<std::string> checksum = single_file_checksum(disk, settings, unpacked);
  if (Result<> made =
          checksum ? disk.make_directory(settings.state, private_directory) : checksum.error();
      !made) {
    return made;
  }
  remove_leftovers(disk, path);
  const Value note = bh::map({{"bytes", static_cast<std::int64_t>(unpacked.bytes)},
                              {"modified_ns", unpacked.modified_ns},
                              {"checksum", *checksum}});
  return disk.replace_file(path, cache.context.to_json(note) + "\n", private_file);
}

Result<bool> single_file_changed(JobFiles& disk, Cache& cache) {
  if (cache.settings.single_file.empty()) {
    return false;
  }
  Result<bool> differs = differs_from_note(disk, cache);
  return differs || is_shortage(differs.error()) ? differs : false;
}

} // namespace bulkhead::sessions
