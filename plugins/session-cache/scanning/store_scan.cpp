#include "session-cache/scanning/store_scan.hpp"

#include <algorithm>

#include "session-cache/files/ids.hpp"

namespace bulkhead::sessions {
namespace {

// A link counts even if it dangles: its disk may only be unmounted.
std::string_view session_id(std::string_view name, bh_file_type type) {
  for (const std::string_view suffix : {".jsonl", ".jsonl.zstd"}) {
    if (type != BH_FILE_DIRECTORY && name.ends_with(suffix)) {
      return name.substr(0, name.size() - suffix.size());
    }
  }
  return type == BH_FILE_REGULAR || type == BH_FILE_OTHER ? "" : name;
}

std::optional<FileVersion> version_if_any(const Result<bh_file_info>& info) {
  return info ? std::optional(FileVersion::of(*info)) : std::nullopt;
}

} // namespace

Result<bh_file_info> StoreScan::stat_and_remember(JobFiles& disk, const std::string& path) {
  const std::int64_t now = wall_clock_ns();
  Result<bh_file_info> info = disk.stat(path);
  directories_.push_back({path, version_if_any(info)});
  reliable_ = reliable_ && (!info || FileVersion::of(*info).is_stable_at(now));
  return info;
}

Result<> StoreScan::scan_project(JobFiles& disk, const std::string& path,
                                 std::vector<std::string>& ids) {
  const auto info = stat_and_remember(disk, path);
  if (!info) {
    return info.error(); // such as a link to a disk that is not mounted
  }
  if (info->type != BH_FILE_DIRECTORY) {
    return {};
  }
  return disk.list(path, [&](const bh_directory_entry& entry) {
    if (std::string id =
            stored_id_of_session(session_id({entry.name, entry.name_size}, entry.type));
        !id.empty()) {
      ids.push_back(std::move(id));
    }
    return true;
  });
}

Result<StoreListing> StoreScan::run(JobFiles& disk, const std::string& store) {
  directories_.clear();
  reliable_ = true;
  StoreListing listing;
  if (store.empty() || (stat_and_remember(disk, store).status() == BH_ERROR_NOT_FOUND &&
                        !disk.stat(store, BH_STAT_NO_FOLLOW))) {
    return listing;
  }
  listing.exists = true;

  std::optional<Error> failure;
  if (const auto projects = disk.names_in(store)) {
    for (const std::string& project : *projects) {
      const std::string path = std::string(store).append("/").append(project);
      const Result<> scanned = scan_project(disk, path, listing.ids);
      if (!scanned && (!failure || is_shortage(scanned.error()))) {
        failure = scanned.error();
      }
      if (failure && is_shortage(*failure)) {
        break;
      }
    }
  } else {
    failure = projects.error();
  }
  if (failure) {
    reliable_ = false;
    if (is_shortage(*failure)) {
      return *failure;
    }
    listing.trouble = failure->reason;
  }
  return listing;
}

bool StoreScan::outdated(JobFiles& disk) const {
  return !reliable_ || std::ranges::any_of(directories_, [&](const ListedDirectory& directory) {
    return version_if_any(disk.stat(directory.path)) != directory.version;
  });
}

} // namespace bulkhead::sessions
