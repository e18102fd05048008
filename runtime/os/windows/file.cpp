#include "os/file.hpp"

#include <optional>

#include "os/location.hpp"
#include "os/raw_process.hpp"
#include "os/windows/disk.hpp"
#include "os/windows/path.hpp"
#include "os/windows/security.hpp"

namespace bulkhead::os {
namespace {

// Win32 has no call that starts at an open directory, so this asks where that is now.
Result<std::string> located(FilePath where) {
  if (where.directory == nullptr || root_size(where.path) != 0 || *where.path == '\0') {
    return where.path;
  }
  const std::string start = path_of_handle(as_handle(where.directory->native()));
  if (start.empty()) {
    return last_error("find the directory of", where.path);
  }
  return joined_path(start, where.path);
}

// All that Windows can make of permission bits.
bool is_private_mode(std::uint32_t mode) {
  return (mode & 077) == 0;
}

Result<Handle> open_as_file(const std::string& path, std::uint32_t flags, std::uint32_t mode) {
  const auto has = [flags](std::uint32_t flag) { return (flags & flag) != 0; };
  Result<Handle> file =
      open_handle(path, "open",
                  {.access = FILE_READ_ATTRIBUTES | (has(BH_OPEN_READ) ? GENERIC_READ : 0) |
                             (has(BH_OPEN_WRITE) ? GENERIC_WRITE : 0),
                   .disposition = static_cast<DWORD>(!has(BH_OPEN_CREATE)     ? OPEN_EXISTING
                                                     : has(BH_OPEN_EXCLUSIVE) ? CREATE_NEW
                                                                              : OPEN_ALWAYS),
                   .make_private = has(BH_OPEN_CREATE) && is_private_mode(mode)});
  // Not by CREATE_ALWAYS, which refuses a hidden file.
  if (file && has(BH_OPEN_TRUNCATE) && ::GetFileType(file->get()) == FILE_TYPE_DISK &&
      ::SetEndOfFile(file->get()) == 0) {
    return transfer_error(file->get(), "empty", path);
  }
  return file;
}

// The list that a replacement of `path` is to have. Nothing if it is like a new file, as it is if
// the caller wants it private and it was open only by inheritance.
Result<std::optional<FileAccess>> list_to_keep(const std::string& path, std::uint32_t mode) {
  Result<FileAccess> old = FileAccess::read(path);
  if (old.status() == BH_ERROR_NOT_FOUND || old.status() == BH_ERROR_UNSUPPORTED ||
      (old && is_private_mode(mode) && !old->has_own_entries())) {
    return std::nullopt;
  }
  return old ? Result<std::optional<FileAccess>>(*std::move(old)) : old.error();
}

Result<> fill_replacement(Handle file, const std::optional<FileAccess>& old,
                          const std::string& path, std::string_view bytes) {
  Result<> done = old ? old->copy_to(file.get(), path) : Result<>();
  if (done) {
    done = write_to(file.get(), 0, bytes, "the file");
  }
  return done ? flush_handle(file.get(), "the file") : done;
}

} // namespace

SystemFile::~SystemFile() {
  const Handle closing(as_handle(native_));
}

Result<SystemFile> SystemFile::open(FilePath where, std::uint32_t flags, std::uint32_t mode) {
  const Result<std::string> path = located(where);
  Result<Handle> handle = !path                              ? path.error()
                          : (flags & BH_OPEN_DIRECTORY) != 0 ? open_as_directory(*path)
                                                             : open_as_file(*path, flags, mode);
  if (!handle) {
    return handle.error();
  }
  SystemFile file;
  file.appends_ = (flags & BH_OPEN_APPEND) != 0;
  file.native_ = as_native(handle->release());
  return file;
}

Result<std::size_t> SystemFile::read(std::uint64_t offset, std::span<char> buffer,
                                     std::uint64_t /*expected*/) const {
  return read_from(as_handle(native_), offset, buffer, "the file");
}

Result<> SystemFile::write(std::uint64_t offset, std::string_view bytes) const {
  if (!appends_ && offset > INT64_MAX) { // such offsets have meanings of their own
    return windows_error(ERROR_INVALID_PARAMETER, "cannot write the file");
  }
  return write_to(as_handle(native_), appends_ ? UINT64_MAX : offset, bytes, "the file");
}

Result<> SystemFile::flush() const {
  return flush_handle(as_handle(native_), "the file");
}

Result<bh_file_info> SystemFile::stat() const {
  return describe_handle(as_handle(native_), "the file");
}

Result<bh_file_info> stat_path(FilePath where, std::uint32_t flags) {
  const DWORD follow = (flags & BH_STAT_NO_FOLLOW) != 0 ? FILE_FLAG_OPEN_REPARSE_POINT : 0;
  const Result<std::string> path = located(where);
  const Result<Handle> file =
      path ? open_handle(*path, "examine", {.flags = follow}) : path.error();
  return file ? describe_handle(file->get(), *path) : file.error();
}

Result<> rename_path(FilePath from, const char* to, std::uint32_t flags) {
  const Result<std::string> source = located(from);
  const Result<std::string> target = source ? located({from.directory, to}) : source;
  return target ? rename_name(*source, *target, (flags & BH_RENAME_NO_REPLACE) == 0)
                : target.error();
}

Result<> remove_path(FilePath where) {
  const Result<std::string> path = located(where);
  return path ? remove_name(*path) : path.error();
}

Result<> make_directories(FilePath where, std::uint32_t mode) {
  const Result<std::string> path = located(where);
  return path ? make_directory_chain(*path, is_private_mode(mode)) : path.error();
}

Result<> list_directory(FilePath where, const EntryVisitor& visit) {
  const Result<std::string> path = located(where);
  return path ? list_names(*path, visit) : path.error();
}

Result<> replace_whole_file(FilePath where, std::string_view bytes, std::uint32_t mode) {
  const Result<std::string> path = located(where);
  const Result<std::string> target = path ? link_destination(*path) : path;
  if (!target) {
    return target.error();
  }
  const std::string temporary = *target + "." + std::to_string(raw::random_number() >> 32) + ".tmp";
  const auto old = list_to_keep(*target, mode);
  if (!old) {
    return old.error();
  }
  const DWORD access = FILE_READ_ATTRIBUTES | GENERIC_WRITE | (*old ? WRITE_DAC : 0);
  Result<Handle> file = open_handle(
      temporary, "open",
      {.access = access, .disposition = CREATE_NEW, .make_private = *old || is_private_mode(mode)});
  if (!file) {
    return file.error();
  }
  Result<> replaced = fill_replacement(*std::move(file), *old, *target, bytes);
  if (replaced) {
    replaced = rename_name(temporary, *target, true);
  }
  if (!replaced) {
    static_cast<void>(remove_name(temporary));
    Error error = replaced.error();
    error.reason = "cannot replace " + *target + ": " + error.reason;
    return error;
  }
  const Result<Handle> holder = open_as_directory(parent_directory(*target));
  if (!holder) {
    return holder.status() == BH_ERROR_DENIED ? Result<>() : holder.error();
  }
  return flush_handle(holder->get(), *target);
}

} // namespace bulkhead::os
