#include "session-cache/scanning/record_scan.hpp"

#include <algorithm>
#include <chrono>

#include "session-cache/files/ids.hpp"
#include "session-cache/older_layout/single_file.hpp"
#include "session-cache/older_layout/unpack_note.hpp"

namespace bulkhead::sessions {
namespace {

// After this long a reader's job ends, which frees its slots for others and updates the report.
constexpr std::chrono::milliseconds longest_turn{50};

Result<std::optional<FileVersion>> single_file_version(JobFiles& disk, const Settings& settings) {
  if (settings.single_file.empty()) {
    return std::nullopt;
  }
  const auto info = disk.stat(settings.single_file);
  if (!info && info.status() != BH_ERROR_NOT_FOUND) {
    return info.error();
  }
  return info ? std::optional(FileVersion::of(*info)) : std::nullopt;
}

// A directory that was never made has no records. A link to nowhere, or a file in its place, is an
// error: the records may be on a disk that is not mounted.
Result<> list_records(JobFiles& disk, const Settings& settings,
                      const std::function<bool(const bh_directory_entry&)>& visit) {
  Result<> listed = disk.list(settings.records, visit);
  if (listed.status() == BH_ERROR_NOT_FOUND) {
    const auto name = disk.stat(settings.records, BH_STAT_NO_FOLLOW);
    if (!name || name->type == BH_FILE_DIRECTORY) {
      return {};
    }
  }
  return listed;
}

} // namespace

Result<std::optional<FileVersion>> counting_single_file(JobFiles& disk, const Settings& settings) {
  auto version = single_file_version(disk, settings);
  if (version && !*version) {
    return version;
  }
  bool has_json = false;
  const Result<> listed = list_records(disk, settings, [&](const bh_directory_entry& entry) {
    has_json = std::string_view(entry.name, entry.name_size).ends_with(record_suffix);
    return !has_json;
  });
  if (!listed) {
    return listed.error();
  }
  return has_json ? std::nullopt : std::move(version);
}

void RecordScan::note_trouble(const std::string& path, const Error& error) {
  const bool corrupt = error.status == BH_ERROR_CORRUPT;
  summary_.complete = false;
  summary_.trouble = {path, corrupt ? Validity::corrupt : Validity::unreadable, error.reason};
}

Result<> RecordScan::list_files(JobFiles& disk) {
  const Settings& settings = cache_.settings;
  ticket_ = cache_.inventory.ticket();
  summary_ = {.complete = true};
  names_.clear();
  files_.clear();
  bool has_json = false;
  Result<> listed = list_records(disk, settings, [&](const bh_directory_entry& entry) {
    const std::string_view name(entry.name, entry.name_size);
    has_json = has_json || name.ends_with(record_suffix);
    if (is_record_name(name)) {
      files_.push_back({entry.inode, names_.size() & 0xFFFF'FFFF'FFFF,
                        static_cast<std::uint8_t>(name.size()),
                        static_cast<std::uint8_t>(entry.type)});
      names_.append(name) += '\0';
    }
    return true;
  });
  if (!listed && is_shortage(listed.error())) {
    return listed;
  }
  if (!listed) {
    note_trouble(settings.records, listed.error());
  } else if (!has_json) {
    if (const auto version = single_file_version(disk, settings)) {
      single_file_ = *version;
    } else {
      note_trouble(settings.single_file, version.error());
    }
  } else {
    const Result<bool> changed = single_file_changed(disk, cache_);
    if (!changed) {
      return changed.error();
    }
    summary_.single_file_changed = *changed;
  }
  // Neighbouring inodes share a block of the disk, and their data tends to lie in the same order.
  std::ranges::sort(files_, {}, &Listed::inode);
  summary_.single_file = single_file_.has_value();
  progress.total = single_file_ ? single_file_->bytes : files_.size();
  return {};
}

std::size_t RecordScan::batches() const {
  return (files_.size() + cache_.settings.batch - 1) / cache_.settings.batch;
}

bool RecordScan::take_batch(std::vector<Candidate>& batch) {
  const std::size_t first = next_.fetch_add(cache_.settings.batch);
  const std::size_t end = std::min<std::size_t>(first + cache_.settings.batch, files_.size());
  for (std::size_t index = first; index < end; ++index) {
    const Listed& file = files_[index];
    batch.push_back({{&names_[file.name_offset], static_cast<std::size_t>(file.name_size)},
                     static_cast<bh_file_type>(file.type)});
  }
  return !batch.empty();
}

Result<bool> RecordScan::inspect_files(JobFiles& disk, Reader& reader) {
  // With a slot to spare, the open directory saves walking the whole path for each file.
  std::optional<bh::JobFile> directory;
  if (disk.job().descriptors() > 1) {
    if (auto opened = disk.open(cache_.settings.records, BH_OPEN_DIRECTORY)) {
      directory.emplace(std::move(*opened));
    }
  }
  const auto turn_end = std::chrono::steady_clock::now() + longest_turn;
  while (!reader.batch.empty() || take_batch(reader.batch)) {
    const Result<> inspected = reader.inspector.inspect(
        disk, directory ? directory->handle() : BH_NO_HANDLE, reader.batch, expect_known_);
    if (!inspected) {
      return inspected.error();
    }
    progress.done += reader.batch.size();
    reader.batch.clear();
    if (cache_.urgent_jobs != 0 || !disk.job().may_continue() ||
        std::chrono::steady_clock::now() > turn_end) {
      return false;
    }
  }
  return true;
}

Result<> RecordScan::read_single_file(JobFiles& disk) {
  if (single_file_ == single_file_read_) {
    return {};
  }
  const Settings& settings = cache_.settings;
  RecordParser parser(cache_.context, settings);
  std::size_t bad_ids = 0;
  const auto take = [&](const EmbeddedRecord& record) {
    Finding finding{record.id, {}};
    if (!is_id(record.id)) {
      ++bad_ids;
      return true;
    }
    finding.reading =
        record.document.empty() ? parser.too_large() : parser.summarise_unpadded(record.document);
    finding.reading.version = record.location;
    cache_.inventory.record(ticket_, {&finding, 1});
    progress.done = record.location.inode;
    return true;
  };
  Result<> read =
      SingleFile(disk, settings.single_file, *single_file_).read(settings.max_record_bytes, take);
  if (!read && is_shortage(read.error())) {
    return read;
  }
  if (!read) {
    note_trouble(settings.single_file, read.error());
  } else if (bad_ids != 0) {
    summary_.trouble = {
        settings.single_file, Validity::corrupt,
        std::to_string(bad_ids) +
            " of its records have no valid id, or one that is too long for a file's name"};
  }
  return {};
}

void RecordScan::conclude() {
  if (!single_file_ || single_file_ != single_file_read_) {
    cache_.inventory.conclude(ticket_, summary_);
  }
  // Freed here, so that the loop thread does not spend that time when it destroys the scan.
  std::string().swap(names_);
  files_ = std::vector<Listed>();
}

} // namespace bulkhead::sessions
