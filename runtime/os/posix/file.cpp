#include "os/file.hpp"

#include <sys/stat.h>

#include <climits>
#include <cstdio>
#include <optional>
#include <random>

#include "os/denials.hpp"
#include "os/error.hpp"
#include "os/posix/checked_path.hpp"
#include "os/posix/descriptor.hpp"
#include "os/posix/file_path.hpp"
#include "os/posix/kept_access.hpp"
#include "os/posix/ownership_transfer.hpp"
#include "os/posix/raw_facts.hpp"
#include "os/posix/write_signals.hpp"

namespace bulkhead::os {
namespace {

constexpr std::size_t longest_link_chain = 40; // as in Linux

int posix_open_flags(std::uint32_t flags) {
  const auto when = [flags](std::uint32_t wanted, int posix) {
    return (flags & wanted) != 0 ? posix : 0;
  };
  const int access = when(BH_OPEN_WRITE, (flags & BH_OPEN_READ) != 0 ? O_RDWR : O_WRONLY);
  // O_NONBLOCK keeps a FIFO from hanging the open, and does nothing to a regular file's reads.
  return access | O_NOCTTY | O_NONBLOCK | when(BH_OPEN_CREATE, O_CREAT) |
         when(BH_OPEN_EXCLUSIVE, O_EXCL) | when(BH_OPEN_TRUNCATE, O_TRUNC) |
         when(BH_OPEN_APPEND, O_APPEND) | when(BH_OPEN_DIRECTORY, O_DIRECTORY);
}

// Saturates outside the years 1678 to 2262.
std::int64_t file_time_ns(const timespec& time) {
  constexpr std::int64_t second = 1'000'000'000;
  constexpr std::int64_t bound = INT64_MAX / second - 1;
  return std::max(-bound, std::min<std::int64_t>(time.tv_sec, bound)) * second + time.tv_nsec;
}

bh_file_info file_info_of(const struct stat& status) {
  bh_file_info info{};
  info.size = sizeof info;
  info.type = S_ISREG(status.st_mode)   ? BH_FILE_REGULAR
              : S_ISDIR(status.st_mode) ? BH_FILE_DIRECTORY
              : S_ISLNK(status.st_mode) ? BH_FILE_LINK
                                        : BH_FILE_OTHER;
  info.bytes = static_cast<std::uint64_t>(status.st_size);
  info.device = status.st_dev;
  info.inode = status.st_ino;
  info.modified_ns = file_time_ns(status.st_mtim);
  info.changed_ns = file_time_ns(status.st_ctim);
  info.mode = status.st_mode & 07777;
  return info;
}

// Takes the new name by an exclusive create, which needs no descriptor, and renames over that.
int rename_over_placeholder(const CheckedPath& from, const CheckedPath& to) {
  struct stat source {};
  if (::fstatat(from.start(), from.name(), &source, AT_SYMLINK_NOFOLLOW) < 0) {
    return -1;
  }
  const bool directory = S_ISDIR(source.st_mode);
  if ((directory ? ::mkdirat(to.start(), to.name(), S_IRWXU)
                 : ::mknodat(to.start(), to.name(), S_IFREG | S_IRUSR | S_IWUSR, 0)) < 0) {
    return -1;
  }
  const int renamed = ::renameat(from.start(), from.name(), to.start(), to.name());
  if (const int failure = errno; renamed < 0) {
    ::unlinkat(to.start(), to.name(), directory ? AT_REMOVEDIR : 0);
    errno = failure;
  }
  return renamed;
}

int rename_without_replacing(const CheckedPath& from, const CheckedPath& to) {
#ifdef RENAME_NOREPLACE
  const int renamed =
      ::renameat2(from.start(), from.name(), to.start(), to.name(), RENAME_NOREPLACE);
  if (renamed == 0 || (errno != EINVAL && errno != ENOSYS && errno != EOPNOTSUPP)) {
    return renamed;
  }
#endif
  if (::linkat(from.start(), from.name(), to.start(), to.name(), 0) == 0) {
    return ::unlinkat(from.start(), from.name(), 0);
  }
  return may_lack_links(errno) ? rename_over_placeholder(from, to) : -1;
}

// Where the links at the end of the path lead.
Result<std::string> file_to_replace(FilePath where) {
  const auto place =
      CheckedPath::of(start_of(where), where.path, CheckedPath::LastLink::is_followed);
  if (!place || !place->without_links().empty()) {
    return place ? Result<std::string>(place->without_links()) : place.error();
  }
  const std::vector<std::string> chain = link_chain(start_of(where), where.path);
  if (chain.size() > longest_link_chain) {
    errno = ELOOP;
    return path_error("replace", where.path);
  }
  return chain.back();
}

// In a directory such as /tmp anyone may have put a file there, to be given what we write.
bool is_planted(int start, const std::string& path, const raw::Facts& file) {
  struct stat holder {};
  return file.owner != ::geteuid() && ::fstatat(start, holder_of(path).c_str(), &holder, 0) == 0 &&
         (holder.st_mode & (S_ISVTX | S_IWOTH)) == (S_ISVTX | S_IWOTH) &&
         holder.st_uid != file.owner;
}

// The access that a replacement of `path` is to have. Nothing if it is like a new file.
Result<std::optional<raw::Facts>> access_to_keep(int start, const std::string& path,
                                                 std::uint32_t mode) {
  raw::Facts old;
  if (!raw::stat_at(start, path.c_str(), AT_SYMLINK_NOFOLLOW, old)) {
    if (errno != ENOENT) {
      return path_error("replace", path);
    }
    return std::nullopt;
  }
  if (!old.regular || is_planted(start, path, old)) {
    return std::nullopt;
  }
  Result<Attributes> attributes = read_attributes_at(start, path);
  if (attributes.status() == BH_ERROR_NOT_FOUND) {
    return std::nullopt;
  }
  if (!attributes) {
    return attributes.error();
  }
  old.attributes = *std::move(attributes);
  // A list is someone's decision. A wide mode may be only the umask's, and the content a secret.
  if (!has_access_list(old.attributes)) {
    old.permissions &= mode | S_IRWXU | ((mode & (S_IRGRP | S_IROTH)) >> 2U);
  }
  return old;
}

std::uint32_t first_mode(const std::optional<raw::Facts>& old, std::uint32_t of_new_file) {
  if (!old) {
    return of_new_file;
  }
  return may_change_modes() ? S_IRUSR | S_IWUSR : old->permissions;
}

Result<> fill_replacement(SystemFile file, const std::optional<raw::Facts>& old,
                          const std::string& path, std::string_view bytes) {
  Result<> done = old ? give_access_of(*old, static_cast<int>(file.native()), path) : Result<>();
  if (done) {
    done = file.write(0, bytes);
  }
  return done ? file.flush() : done;
}

} // namespace

Error path_error(std::string_view verb, std::string_view path) {
  const int code = errno;
  Error error = system_error(code, std::string("cannot ").append(verb).append(" ").append(path));
  if (code == EXDEV) {
    error.status = BH_ERROR_UNSUPPORTED;
  }
  return error;
}

std::string holder_of(std::string_view path) {
  const std::size_t slash = path.rfind('/');
  return slash == path.npos ? "./" : std::string(path.substr(0, slash + 1));
}

std::vector<std::string> link_chain(int start, const std::string& path) {
  std::vector<std::string> chain{path};
  char target[PATH_MAX];
  while (chain.size() <= longest_link_chain) {
    const ssize_t size = ::readlinkat(start, chain.back().c_str(), target, sizeof target);
    if (size <= 0) {
      break;
    }
    chain.push_back((target[0] == '/' ? "" : holder_of(chain.back())) + std::string(target, size));
  }
  return chain;
}

SystemFile::~SystemFile() {
  const Descriptor closing(static_cast<int>(native_));
}

Result<SystemFile> SystemFile::open(FilePath where, std::uint32_t flags, std::uint32_t mode) {
  const auto open_at = [&](int start, const char* name, int more_flags) -> Result<SystemFile> {
    const int number = uninterrupted([&] {
      return ::openat(start, name, posix_open_flags(flags) | more_flags | O_CLOEXEC, mode);
    });
    if (number < 0) {
      const bool changes = (flags & (BH_OPEN_WRITE | BH_OPEN_CREATE)) != 0;
      note_denial(changes ? PathAccess::write_beside : PathAccess::read, where.path,
                  start_of(where));
      return path_error("open", where.path);
    }
    return adopt(number, (flags & BH_OPEN_APPEND) != 0);
  };
  // An open directory is where later changes start.
  if ((flags & (BH_OPEN_WRITE | BH_OPEN_CREATE | BH_OPEN_TRUNCATE | BH_OPEN_DIRECTORY)) == 0) {
    return open_at(start_of(where), where.path, 0);
  }
  const auto last = (flags & BH_OPEN_EXCLUSIVE) != 0 ? CheckedPath::LastLink::stays
                                                     : CheckedPath::LastLink::is_followed;
  const Result<CheckedPath> place = CheckedPath::of(start_of(where), where.path, last);
  if (!place) {
    return place.error();
  }
  const OwnershipTransfer transfer =
      OwnershipTransfer::to_owner_of((flags & BH_OPEN_CREATE) != 0 ? where.home : nullptr);
  const std::optional<std::string> to_give = transfer.file_to_give(place->start(), place->name());
  Result<SystemFile> file = open_at(place->start(), place->name(), place->open_flags());
  if (file && to_give) {
    transfer.give_file(static_cast<int>(file->native_), place->start(), *to_give);
  }
  return file;
}

Result<std::size_t> SystemFile::read(std::uint64_t offset, std::span<char> buffer,
                                     std::uint64_t expected) const {
  std::size_t count = 0;
  while (count < buffer.size()) {
    const ssize_t got = uninterrupted([&] {
      return ::pread(static_cast<int>(native_), buffer.data() + count, buffer.size() - count,
                     static_cast<off_t>(offset + count));
    });
    if (got < 0) {
      return path_error("read", "the file");
    }
    count += got;
    if (got == 0 || offset + count == expected) {
      break;
    }
  }
  return count;
}

Result<> SystemFile::write(std::uint64_t offset, std::string_view bytes) const {
  const auto number = static_cast<int>(native_);
  const auto write_some = [&] {
    return appends_ ? ::write(number, bytes.data(), bytes.size())
                    : ::pwrite(number, bytes.data(), bytes.size(), static_cast<off_t>(offset));
  };
  while (!bytes.empty()) {
    const ssize_t put =
        write_without_signal(SIGXFSZ, bytes.size(), [&] { return uninterrupted(write_some); });
    if (put < 0) {
      return path_error("write", "the file");
    }
    bytes.remove_prefix(put);
    offset += put;
  }
  return {};
}

Result<> SystemFile::flush() const {
  // EINVAL: this file system has nothing to flush for such a file, usually a directory.
  if (uninterrupted([&] { return ::fsync(static_cast<int>(native_)); }) < 0 && errno != EINVAL) {
    return path_error("flush", "the file");
  }
  return {};
}

Result<bh_file_info> SystemFile::stat() const {
  struct stat status;
  if (::fstat(static_cast<int>(native_), &status) < 0) {
    return path_error("examine", "the file");
  }
  return file_info_of(status);
}

Result<bh_file_info> stat_path(FilePath where, std::uint32_t flags) {
  struct stat status;
  const int follow = (flags & BH_STAT_NO_FOLLOW) != 0 ? AT_SYMLINK_NOFOLLOW : 0;
  if (uninterrupted([&] { return ::fstatat(start_of(where), where.path, &status, follow); }) < 0) {
    return path_error("examine", where.path);
  }
  return file_info_of(status);
}

Result<> rename_path(FilePath from, const char* to, std::uint32_t flags) {
  const int start = start_of(from);
  const bool replace = (flags & BH_RENAME_NO_REPLACE) == 0;
  const auto source = CheckedPath::of(start, from.path, CheckedPath::LastLink::stays);
  const auto target =
      source ? CheckedPath::of(start, to, CheckedPath::LastLink::stays) : source.error();
  if (!target) {
    return target.error();
  }
  if ((replace ? ::renameat(source->start(), source->name(), target->start(), target->name())
               : rename_without_replacing(*source, *target)) < 0) {
    note_denial(PathAccess::write_beside, from.path, start);
    note_denial(PathAccess::write_beside, to, start);
    return path_error("rename", std::string(from.path) + " to " + to);
  }
  return {};
}

Result<> remove_path(FilePath where) {
  const auto place = CheckedPath::of(start_of(where), where.path, CheckedPath::LastLink::stays);
  if (!place) {
    return place.error();
  }
  if (::unlinkat(place->start(), place->name(), 0) == 0) {
    return {};
  }
  // For a directory Linux says EISDIR, and POSIX says EPERM.
  const int as_file = errno;
  if ((as_file == EISDIR || as_file == EPERM) &&
      ::unlinkat(place->start(), place->name(), AT_REMOVEDIR) == 0) {
    return {};
  }
  errno = errno == ENOTDIR ? as_file : errno;
  note_denial(PathAccess::write_beside, where.path, start_of(where));
  return path_error("remove", where.path);
}

Result<> replace_whole_file(FilePath where, std::string_view bytes, std::uint32_t mode) {
  const Result<std::string> found = file_to_replace(where);
  if (!found) {
    return found.error();
  }
  const std::string& target = *found;
  const std::string name = target + "." + std::to_string(std::random_device()()) + ".tmp";
  const FilePath temporary{where.directory, name.c_str(), where.home};

  const auto old = access_to_keep(start_of(where), target, mode);
  if (!old) {
    errno = old.status() == BH_ERROR_DENIED ? EACCES : 0;
    note_denial(PathAccess::write_beside, target.c_str(), start_of(where));
    return old.error();
  }
  Result<SystemFile> file = SystemFile::open(
      temporary, BH_OPEN_WRITE | BH_OPEN_CREATE | BH_OPEN_EXCLUSIVE, first_mode(*old, mode));
  if (!file) {
    return file.error();
  }
  Result<> replaced = fill_replacement(*std::move(file), *old, target, bytes);
  if (replaced) {
    replaced = rename_path(temporary, target.c_str());
  }
  if (!replaced) {
    static_cast<void>(remove_path(temporary));
    Error error = replaced.error();
    error.reason = "cannot replace " + target + ": " + error.reason;
    return error;
  }
  const auto holder =
      SystemFile::open({where.directory, holder_of(target).c_str()}, BH_OPEN_DIRECTORY);
  if (!holder) {
    // One may write to a directory that one may not read. The file is in place all the same.
    return holder.status() == BH_ERROR_DENIED ? Result<>() : holder.error();
  }
  return holder->flush();
}

} // namespace bulkhead::os
