#include "os/posix/ownership_transfer.hpp"

#include <dirent.h>
#include <fcntl.h>

#include <cstddef>
#include <cstdio>
#include <cstring>

#include "os/posix/file_path.hpp"
#include "os/posix/kernel.hpp"
#include "os/posix/spare_descriptors.hpp"
#include "os/raw_process.hpp"

namespace bulkhead::os {
namespace {

std::optional<struct stat> examine_at(int start, const char* path, int flags) {
  struct stat status {};
  return kernel(SYS_newfstatat, start, path, &status, flags) == 0 ? std::optional(status)
                                                                  : std::nullopt;
}

std::string without_final_slashes(const std::string& path) {
  return path.substr(0, path.find_last_not_of('/') + 1);
}

bool is_empty_directory(int descriptor) {
  alignas(dirent64) char entries[1024];
  long size = 0;
  while ((size = kernel(SYS_getdents64, descriptor, &entries[0], sizeof entries)) > 0) {
    decltype(dirent64::d_reclen) length = 0;
    for (const char* entry = entries; entry < entries + size; entry += length) {
      if (const std::string_view name = entry + offsetof(dirent64, d_name);
          name != "." && name != "..") {
        return false;
      }
      std::memcpy(&length, entry + offsetof(dirent64, d_reclen), sizeof length);
    }
  }
  return size == 0;
}

} // namespace

OwnershipTransfer OwnershipTransfer::to_any_user() {
  return {::geteuid() == 0, std::nullopt};
}

// A home that does not exist yet will belong to the owner of the nearest directory above it.
OwnershipTransfer OwnershipTransfer::to_owner_of(const char* home) {
  if (home == nullptr || ::geteuid() != 0) {
    return {false, std::nullopt};
  }
  for (std::string path = home; path.starts_with('/'); path.resize(path.rfind('/'))) {
    if (const auto status = examine_at(AT_FDCWD, path.c_str(), 0)) {
      return {status->st_uid != 0, status->st_uid};
    }
  }
  return {false, std::nullopt};
}

bool OwnershipTransfer::is_recipient(uid_t user) const {
  return active_ && user != 0 && user == only_.value_or(user);
}

bool OwnershipTransfer::applies_at(int start, const std::string& path) const {
  if (!active_) {
    return false;
  }
  const auto holder = examine_at(start, holder_of(without_final_slashes(path)).c_str(), 0);
  return holder && is_recipient(holder->st_uid);
}

std::optional<std::string> OwnershipTransfer::file_to_give(int start,
                                                           const std::string& path) const {
  if (!active_ || examine_at(start, path.c_str(), 0)) {
    return std::nullopt;
  }
  return link_chain(start, path).back();
}

void OwnershipTransfer::give_file(int descriptor, int start, const std::string& path) const {
  if (!applies_at(start, path)) {
    return;
  }
  const std::string name = path.substr(path.rfind('/') + 1);
  const int directory =
      SpareDescriptors::open_at(start, holder_of(path).c_str(), O_PATH | O_DIRECTORY);
  if (directory < 0) {
    return;
  }
  const auto holder = examine_at(directory, "", AT_EMPTY_PATH);
  const auto named = examine_at(directory, name.c_str(), AT_SYMLINK_NOFOLLOW);
  const auto own = examine_at(descriptor, "", AT_EMPTY_PATH);
  SpareDescriptors::close(directory);
  if (holder && named && own && is_recipient(holder->st_uid) && named->st_dev == own->st_dev &&
      named->st_ino == own->st_ino && S_ISREG(named->st_mode) && named->st_nlink == 1 &&
      named->st_size == 0 && named->st_uid == 0) {
    kernel(SYS_fchown, descriptor, holder->st_uid, holder->st_gid);
  }
}

void OwnershipTransfer::give_directory(int start, const std::string& path) const {
  const int directory =
      SpareDescriptors::open_at(start, path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
  if (directory < 0) {
    return;
  }
  const auto holder = examine_at(directory, "..", 0);
  const auto own = examine_at(directory, "", AT_EMPTY_PATH);
  if (holder && own && is_recipient(holder->st_uid) && own->st_uid == 0 &&
      is_empty_directory(directory)) {
    kernel(SYS_fchown, directory, holder->st_uid, holder->st_gid);
  }
  SpareDescriptors::close(directory);
}

// The directory gets its owner before it gets its final name. Otherwise another thread could find
// it still root's, and leave to root what it creates there.
int OwnershipTransfer::make_directory(int start, const std::string& path, mode_t mode) const {
  const std::string name = without_final_slashes(path);
  if (examine_at(start, name.c_str(), AT_SYMLINK_NOFOLLOW)) {
    errno = EEXIST;
    return -1;
  }
  const std::string draft = holder_of(name) + "." + std::to_string(raw::random_number()) + ".tmp";
  if (kernel(SYS_mkdirat, start, draft.c_str(), mode) == 0) {
    give_directory(start, draft);
    if (kernel(SYS_renameat2, start, draft.c_str(), start, name.c_str(), rename_no_replace) == 0) {
      return 0;
    }
    kernel(SYS_unlinkat, start, draft.c_str(), AT_REMOVEDIR);
  }
  if (kernel(SYS_mkdirat, start, name.c_str(), mode) < 0) {
    return -1;
  }
  give_directory(start, name);
  return 0;
}

} // namespace bulkhead::os
