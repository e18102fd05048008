#include "session-cache/older_layout/unpacking.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "session-cache/files/ids.hpp"
#include "session-cache/files/moves.hpp"
#include "session-cache/files/record_text.hpp"
#include "session-cache/files/spelling.hpp"
#include "session-cache/older_layout/single_file.hpp"
#include "session-cache/older_layout/unpack_note.hpp"
#include "session-cache/scanning/record_scan.hpp"

namespace bulkhead::sessions {
namespace {

// A record that does not parse is carried over as it is, and stays corrupt.
std::string as_own_file(const Cache& cache, const std::string& document) {
  const Result<Value> value = cache.context.from_json(document);
  return value ? record_text(cache, *value) : document + "\n";
}

// Flushes nothing. The file is open only for each write, since the job may have a single slot.
void unpack_record(JobFiles& disk, const Cache& cache, SingleFile& source,
                   const EmbeddedRecord& record, const std::string& path) {
  std::uint64_t written = 0;
  const auto append = [&](std::string_view piece) {
    const std::uint32_t fresh = written == 0 ? BH_OPEN_CREATE | BH_OPEN_TRUNCATE : 0;
    disk.open(path, BH_OPEN_WRITE | fresh, private_file)->write(written, piece).check();
    written += piece.size();
  };
  if (record.document.empty()) { // too large to load, but not to keep
    source.copy(record.location, append).check();
  } else {
    append(as_own_file(cache, record.document));
  }
}

void unpack_into(JobFiles& disk, Cache& cache, const FileVersion& version,
                 const std::string& staging, Progress& progress) {
  disk.make_directory(staging, private_directory).check();
  progress.total = 2 * version.bytes;
  SingleFile source(disk, cache.settings.single_file, version);
  const auto write = [&](const EmbeddedRecord& record) {
    // Once the others have files, a record that is left behind would be served no more.
    if (!is_id(record.id)) {
      throw bh::Exception(BH_ERROR_CORRUPT,
                          fmt::format("the id of the record at byte {} cannot be a file's name",
                                      record.location.inode));
    }
    check_spelling(disk, cache, staging, record.id).check();
    unpack_record(disk, cache, source, record, record_path(staging, record.id));
    progress.done = record.location.inode;
    return true;
  };
  source.read(cache.settings.max_record_bytes, write).check();

  // A pass of its own lets the system write many files at a time.
  const std::vector<std::string> names = *disk.names_in(staging);
  for (const std::string& name : names) {
    disk.job().may_continue().check();
    flush_path(disk, fmt::format("{}/{}", staging, name), BH_OPEN_WRITE).check();
    progress.done += version.bytes / names.size();
  }
  flush_path(disk, staging, BH_OPEN_DIRECTORY).check();
}

// A rename replaces only an empty directory. One that holds temporary files or backups is moved
// aside first, and they are moved back after. Until the second rename the single file still counts.
void put_in_place(JobFiles& disk, const Settings& settings, const std::string& staging) {
  const std::string& records = settings.records;
  if (!*counting_single_file(disk, settings) || disk.rename(staging, records)) {
    return;
  }
  const std::string aside = staging + ".before";
  disk.rename(records, aside).check();
  if (const Result<> renamed = disk.rename(staging, records); !renamed) {
    static_cast<void>(disk.rename(aside, records));
    renamed.check();
  }
  for (const std::string& name : *disk.names_in(aside)) {
    move_and_keep_earlier(disk, settings, fmt::format("{}/{}", aside, name),
                          fmt::format("{}/{}", records, name));
  }
  disk.remove(aside).check();
}

} // namespace

Result<bool> leave_single_file(JobFiles& disk, Cache& cache, Progress& progress) {
  const Settings& settings = cache.settings;
  const auto version = counting_single_file(disk, settings);
  if (!version || !*version) {
    return version ? Result<bool>(false) : version.error();
  }
  remove_leftovers(disk, settings.records);
  const std::string staging = temporary_name(settings.records);
  Result<bool> left = true;
  try {
    unpack_into(disk, cache, **version, staging, progress);
    // The note serves only a warning, so a home that does not take it is still unpacked.
    static_cast<void>(write_unpack_note(disk, cache, **version));
    put_in_place(disk, settings, staging);
    flush_path(disk, settings.records + "/..", BH_OPEN_DIRECTORY).check();
  } catch (const bh::Exception& failure) {
    Error error = failure.error();
    error.reason = fmt::format("cannot unpack {}: {}", settings.single_file, error.reason);
    if (error.status == BH_ERROR_CORRUPT) {
      error.fix = "repair that file, or move it away to go on without its records";
    }
    left = error;
  }
  remove_with_contents(disk, staging);
  return left;
}

Result<> keep_single_file_hidden(JobFiles& disk, const Settings& settings,
                                 std::span<const std::string> leaving) {
  if (settings.single_file.empty() ||
      disk.stat(settings.single_file, BH_STAT_NO_FOLLOW).status() == BH_ERROR_NOT_FOUND) {
    return {};
  }
  bool one_stays = false;
  Result<> listed = disk.list(settings.records, [&](const bh_directory_entry& entry) {
    const std::string_view name(entry.name, entry.name_size);
    one_stays = name.ends_with(record_suffix) &&
                !std::binary_search(leaving.begin(), leaving.end(), record_id(name));
    return !one_stays;
  });
  if (!listed || one_stays) {
    return listed;
  }
  // To other programs it is a valid record of a session that does not exist.
  return disk.replace_file(record_path(settings.records, placeholder_id),
                           fmt::format(R"({{
  "version": {},
  "record": {{
    "identity": {{
      "createdAt": 0
    }},
    "rows": {{}}
  }}
}}
)",
                                       std::ranges::max(settings.stamps)),
                           private_file);
}

} // namespace bulkhead::sessions
