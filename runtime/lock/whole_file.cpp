#include "lock/whole_file.hpp"

#include <fmt/format.h>

#include "lock/names.hpp"

namespace bulkhead::lock {
namespace {

using os::raw::Facts;
using os::raw::RawFile;

// The content counts too: an edit in place can keep the size, and the coarse time stamp.
Version version_of(const Facts& facts, std::string_view content) {
  const Digest digest = sha256(content);
  std::string access = facts.access_list;
  for (const auto& [name, value] : facts.attributes) {
    access.append(fmt::format("{} {} ", name, value.size())).append(value);
  }
  return sha256(fmt::format("{} {} {} {} {} {} ", facts.device, facts.inode, facts.modified_ns,
                            facts.permissions, facts.owner, facts.group) +
                access + std::string(digest.begin(), digest.end()));
}

Result<Snapshot> read_expecting(const std::string& path, const Version& expected) {
  Result<Snapshot> present = read_whole(path, BH_VALUE_MAX_SIZE);
  if (present && present->version != expected) {
    return Error{BH_ERROR_CONFLICT, path + " has changed since it was read", "", true};
  }
  return present;
}

Result<> write_and_rename(const Lock& lock, const Version& expected, std::string_view content) {
  const Result<Snapshot> old = read_expecting(lock.target, expected);
  Result<RawFile> draft = old ? RawFile::create(scratch_of(lock.target)) : old.error();
  if (!draft) {
    return draft.error();
  }
  if (Result<> kept = old->facts ? draft->copy_access(*old->facts) : Result<>(); !kept) {
    return kept;
  }
  if (Result<> written = draft->write(content); !written) {
    return written;
  }
  if (Result<> flushed = draft->flush(); !flushed) {
    return flushed;
  }
  // Checked again, since a text editor takes no lock and may have saved during the flush.
  if (const Result<Snapshot> still = read_expecting(lock.target, expected); !still) {
    return still.error();
  }
  if (Result<> intact = lock.verify(); !intact) {
    return intact;
  }
  return draft->replace(lock.target);
}

} // namespace

Result<Snapshot> read_whole(const std::string& path, std::size_t max_size) {
  const Result<RawFile> file = RawFile::open(path, os::raw::Links::follow);
  if (file.status() == BH_ERROR_NOT_FOUND) {
    return Snapshot{};
  }
  const Result<Facts> facts = file ? file->facts_and_access() : file.error();
  if (!facts) {
    return facts.error();
  }
  if (!facts->regular) {
    return Error{BH_ERROR_IO, path + " is not a regular file"};
  }
  Result<std::string> content = file->read(facts->size > max_size ? 0 : max_size + 1, facts->size);
  if (!content) {
    return content.error();
  }
  if (facts->size > max_size || content->size() > max_size) {
    return Error{BH_ERROR_TOO_LARGE, fmt::format("{} is larger than {} bytes", path, max_size)};
  }
  const Version version = version_of(*facts, *content);
  return Snapshot{*facts, *std::move(content), version};
}

Result<> replace_whole(const Lock& lock, const Version& expected, std::string_view content) {
  // Opened first, so that little can fail once the file has changed.
  const Result<RawFile> directory = RawFile::open_directory(os::raw::directory_of(lock.target));
  const std::string scratch = scratch_of(lock.target);
  if (Result<> cleared = directory ? os::raw::remove(scratch) : directory.error(); !cleared) {
    return cleared;
  }
  if (Result<> renamed = write_and_rename(lock, expected, content); !renamed) {
    static_cast<void>(os::raw::remove(scratch));
    return renamed;
  }
  if (const Result<> flushed = directory->flush(); !flushed) {
    return Error{BH_ERROR_IO,
                 fmt::format("{} was replaced, but that may not survive a power cut: {}",
                             lock.target, flushed.error().reason)};
  }
  return {};
}

} // namespace bulkhead::lock
