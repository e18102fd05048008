#include "os/raw_file.hpp"

#include <algorithm>

#include "os/location.hpp"
#include "os/windows/census.hpp"
#include "os/windows/disk.hpp"
#include "os/windows/security.hpp"

namespace bulkhead::os::raw {
namespace {

// Locks are mandatory on Windows. This byte is far past any content, so that stays readable.
constexpr DWORD lock_offset_high = 0x4000'0000;

Result<Facts> facts_without_access(HANDLE file, const std::string& path) {
  const Result<bh_file_info> info = describe_handle(file, path);
  if (!info) {
    return info.error();
  }
  return Facts{.device = info->device,
               .inode = info->inode,
               .size = info->bytes,
               .modified_ns = info->modified_ns,
               .permissions = info->mode,
               .regular = info->type == BH_FILE_REGULAR};
}

} // namespace

Result<RawFile> RawFile::open(const std::string& path, Links links) {
  const DWORD flags = links == Links::refuse ? FILE_FLAG_OPEN_REPARSE_POINT : 0;
  Result<Handle> handle = open_handle(path, "open", {.access = lifeboat_reading, .flags = flags});
  if (!handle) {
    return handle.error();
  }
  return RawFile(as_native(handle->release()), path, true);
}

Result<RawFile> RawFile::open_or_create(const std::string& path) {
  const Opening existing{.access = lifeboat_reading | GENERIC_WRITE,
                         .flags = FILE_FLAG_OPEN_REPARSE_POINT};
  Result<Handle> handle = open_handle(path, "open", existing);
  if (handle.status() == BH_ERROR_NOT_FOUND) {
    if (Result<RawFile> made = create(path); made.status() != BH_ERROR_EXISTS) {
      return made;
    }
    handle = open_handle(path, "open", existing);
  }
  if (!handle) {
    return handle.error();
  }
  return RawFile(as_native(handle->release()), path, true);
}

// Without DELETE: a handle that has it keeps out every reader who does not share it, as fopen's.
Result<RawFile> RawFile::create(const std::string& path) {
  Result<Handle> handle = open_handle(path, "create",
                                      {.access = lifeboat_reading | GENERIC_WRITE | WRITE_DAC,
                                       .disposition = CREATE_NEW,
                                       .flags = FILE_FLAG_OPEN_REPARSE_POINT,
                                       .make_private = true});
  if (!handle) {
    return handle.error();
  }
  return RawFile(as_native(handle->release()), path, true);
}

Result<RawFile> RawFile::open_directory(const std::string& path) {
  Result<Handle> handle = open_as_directory(path, lifeboat_reading);
  if (!handle) {
    return handle.error();
  }
  return RawFile(as_native(handle->release()), path, true);
}

Result<RawFile> RawFile::create_unnamed(const std::string& /*path*/) {
  return Error{BH_ERROR_UNSUPPORTED, "Windows has no files without a name"};
}

RawFile::~RawFile() {
  // Closing releases a lock too, but Windows does not promise how soon.
  if (const Handle closing(as_handle(handle_)); closing) {
    ::UnlockFile(closing.get(), 0, lock_offset_high, 1, 0);
  }
}

Result<Facts> RawFile::facts() const {
  Result<Facts> facts = facts_without_access(as_handle(handle_), path_);
  if (!facts || !facts->regular) {
    return facts;
  }
  const Result<FileAccess> access = FileAccess::read(as_handle(handle_), path_);
  if (access) {
    facts->access_list = access->bytes();
  } else if (access.status() != BH_ERROR_UNSUPPORTED) {
    return access.error();
  }
  facts->exposed = !access || access->is_exposed(path_);
  return facts;
}

Result<Facts> RawFile::facts_and_access() const {
  return facts();
}

Result<std::string> RawFile::read(std::size_t at_most, std::size_t likely_size) const {
  std::string content;
  for (std::size_t size = 0; size < at_most;) {
    content.resize(std::min(at_most, std::max(2 * size, likely_size + 1)));
    const auto count = read_from(as_handle(handle_), size, std::span(content).subspan(size), path_);
    if (!count) {
      return count.error();
    }
    size += *count;
    if (size < content.size()) {
      content.resize(size);
      break;
    }
  }
  return content;
}

Result<> RawFile::write(std::string_view content) const {
  return write_to(as_handle(handle_), 0, content, path_);
}

Result<> RawFile::flush() const {
  return flush_handle(as_handle(handle_), path_);
}

Result<> RawFile::set_modified(std::int64_t modified_ns) const {
  const std::int64_t ticks = to_system_time(modified_ns);
  const FILETIME time{static_cast<DWORD>(ticks), static_cast<DWORD>(ticks >> 32)};
  if (::SetFileTime(as_handle(handle_), nullptr, nullptr, &time) == 0) {
    return last_error("set the time of", path_);
  }
  return {};
}

// A private file of the same owner needs nothing: this one is private already, and at most
// stricter.
Result<> RawFile::copy_access(const Facts& model) const {
  if (model.access_list.empty()) {
    return {};
  }
  const FileAccess wanted(model.access_list);
  const Result<FileAccess> own = FileAccess::read(as_handle(handle_), path_);
  if (own && own->bytes() == wanted.bytes()) {
    return {};
  }
  return own ? wanted.copy_to(as_handle(handle_), path_) : own.error();
}

Result<bool> RawFile::try_lock(Sharing sharing) const {
  OVERLAPPED position{};
  position.OffsetHigh = lock_offset_high;
  const DWORD kind = sharing == Sharing::exclusive ? LOCKFILE_EXCLUSIVE_LOCK : 0;
  if (::LockFileEx(as_handle(handle_), kind | LOCKFILE_FAIL_IMMEDIATELY, 0, 1, 0, &position) != 0) {
    return true;
  }
  if (::GetLastError() == ERROR_LOCK_VIOLATION) {
    return false;
  }
  Error error = last_error("lock", path_);
  if (error.status == BH_ERROR_UNSUPPORTED) {
    error.fix = "keep the file on a file system that has locks";
  }
  return error;
}

std::shared_ptr<void> RawFile::map_shared(std::size_t size) const {
  FILE_REMOTE_PROTOCOL_INFO remote{};
  if (::GetFileInformationByHandleEx(as_handle(handle_), FileRemoteProtocolInfo, &remote,
                                     sizeof remote) != 0) {
    return nullptr;
  }
  const Handle mapping(
      ::CreateFileMappingW(as_handle(handle_), nullptr, PAGE_READWRITE, 0, 0, nullptr));
  void* const view = mapping ? ::MapViewOfFile(mapping.get(), FILE_MAP_WRITE, 0, 0, size) : nullptr;
  return view != nullptr ? std::shared_ptr<void>(view, ::UnmapViewOfFile) : nullptr;
}

// Windows has no rule against allocating in a filter.
void overwrite(const std::string& path, std::string_view content) {
  if (const Result<Handle> file = open_handle(path, "open", {.access = GENERIC_WRITE})) {
    static_cast<void>(write_to(file->get(), 0, content, path));
  }
}

Writers RawFile::writers() const {
  const Handle denying_writers(
      ::ReOpenFile(as_handle(handle_), lifeboat_reading, FILE_SHARE_READ | FILE_SHARE_DELETE, 0));
  return denying_writers                               ? Writers::none
         : ::GetLastError() == ERROR_SHARING_VIOLATION ? Writers::some
                                                       : Writers::unknown;
}

Result<> RawFile::publish(const std::string& path) {
  const Result<Facts> before = facts_without_access(as_handle(handle_), path_);
  if (Result<> renamed = before ? rename_name(path_, path, false) : before.error(); !renamed) {
    return renamed;
  }
  path_ = path;
  // On FAT a file's identity is its place in the directory. Its owner would not know it again.
  if (const Result<Facts> after = facts_without_access(as_handle(handle_), path_);
      after && after->inode != before->inode) {
    static_cast<void>(remove(path));
    return Error{BH_ERROR_UNSUPPORTED,
                 "cannot create " + path + ": its file system does not keep a file's identity",
                 "keep the file on NTFS"};
  }
  return {};
}

Result<> RawFile::replace(const std::string& path) {
  Result<> renamed = rename_name(path_, path, true);
  if (renamed) {
    path_ = path;
  }
  return renamed;
}

Result<std::optional<Facts>> facts_of(const std::string& path) {
  const Result<Handle> file = open_handle(path, "examine", {.flags = FILE_FLAG_OPEN_REPARSE_POINT});
  if (file.status() == BH_ERROR_NOT_FOUND) {
    return std::nullopt;
  }
  const Result<Facts> facts = file ? facts_without_access(file->get(), path) : file.error();
  if (!facts) {
    return facts.error();
  }
  return *facts;
}

Result<> remove(const std::string& path) {
  Result<> removed = remove_name(path);
  return removed.status() == BH_ERROR_NOT_FOUND ? Result<>() : removed;
}

Result<std::vector<std::string>> list(const std::string& directory, std::string_view prefix) {
  std::vector<std::string> names;
  const Result<> listed = list_names(directory, [&](std::span<const bh_directory_entry> entries) {
    for (const bh_directory_entry& entry : entries) {
      if (std::string_view(entry.name).starts_with(prefix)) {
        names.emplace_back(entry.name);
      }
    }
    return true;
  });
  if (!listed) {
    return listed.error();
  }
  return names;
}

// NTFS logs its changes of names in order, so the flush of what is put there later covers these.
Result<> make_directories(const std::string& path, bool /*flush*/) {
  return make_directory_chain(path, true);
}

Result<std::string> follow_links(const std::string& path) {
  return link_destination(path);
}

std::string directory_of(std::string_view path) {
  return parent_directory(path);
}

std::string_view name_of(std::string_view path) {
  return path.substr(path.size() - file_name(path).size());
}

} // namespace bulkhead::os::raw
