// Files and directories, as blocking calls. Flags and structs are those of ext/fs.h, and so is the
// meaning of each call. Nothing here charges a quota or retries.
#pragma once

#include <bulkhead/ext/fs.h>

#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <utility>

#include "base/result.hpp"

namespace bulkhead::os {

class SystemFile;

// A path, and the open directory at which it starts if it is relative (null: the working one).
struct FilePath {
  const SystemFile* directory;
  const char* path;

  // What root creates in a directory of this home's owner is given to that user. POSIX only.
  const char* home = nullptr;
};

// An open file or directory. No child process inherits it. Threads may share it.
class SystemFile {
public:
  SystemFile() = default;
  SystemFile(SystemFile&& other) noexcept
      : native_(std::exchange(other.native_, closed)), appends_(other.appends_) {}
  SystemFile& operator=(SystemFile other) noexcept {
    std::swap(native_, other.native_);
    appends_ = other.appends_;
    return *this;
  }
  ~SystemFile();

  static Result<SystemFile> open(FilePath where, std::uint32_t flags, std::uint32_t mode = 0);

  // Takes over a descriptor or a HANDLE.
  static SystemFile adopt(std::intptr_t native, bool appends = false) {
    SystemFile file;
    file.native_ = native;
    file.appends_ = appends;
    return file;
  }

  explicit operator bool() const { return native_ != closed; }

  // A descriptor, or a HANDLE. For runtime/os alone.
  [[nodiscard]] std::intptr_t native() const { return native_; }

  // Fills `buffer` unless the file ends first, and gives the count. With `expected`, the size that
  // the file is known to have, it spares the call that would only confirm the end.
  Result<std::size_t> read(std::uint64_t offset, std::span<char> buffer,
                           std::uint64_t expected = UINT64_MAX) const;
  Result<> write(std::uint64_t offset, std::string_view bytes) const;
  Result<> flush() const;
  Result<bh_file_info> stat() const;

private:
  static constexpr std::intptr_t closed = -1;
  std::intptr_t native_ = closed;
  bool appends_ = false;
};

// Gets a batch of entries, and returns false to end the listing.
using EntryVisitor = std::function<bool(std::span<const bh_directory_entry>)>;

Result<bh_file_info> stat_path(FilePath where, std::uint32_t flags = 0);
Result<> rename_path(FilePath from, const char* to, std::uint32_t flags = 0);
Result<> remove_path(FilePath where);
Result<> make_directories(FilePath where, std::uint32_t mode);

// Each of these has one descriptor open at a time.
Result<> list_directory(FilePath where, const EntryVisitor& visit);
Result<> replace_whole_file(FilePath where, std::string_view bytes, std::uint32_t mode);

} // namespace bulkhead::os
