// Files as the lifeboat uses them: blocking, whole at a time, and outside every plugin's quota.
// A RawFile that the lifeboat opened is usable only on its threads, which may have their own table.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/result.hpp"

namespace bulkhead::os::raw {

struct Facts {
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  std::uint64_t size = 0;
  std::int64_t modified_ns = 0; // since 1970
  std::uint32_t permissions = 0;
  std::uint32_t owner = 0;
  std::uint32_t group = 0;
  bool regular = false;
  bool exposed = false;      // users other than its owner have some access
  std::string access_list{}; // on Windows, in place of `owner` and `group`; only of an open file
  std::map<std::string, std::string> attributes{}; // on Linux; only from `facts_and_access`

  [[nodiscard]] bool same_file(const Facts& other) const {
    return device == other.device && inode == other.inode;
  }
  bool operator==(const Facts&) const = default;
};

enum class Links { follow, refuse };
enum class Sharing { shared, exclusive };
enum class Writers { none, some, unknown };

// Every file made here is private to its owner from its first byte. If an administrator makes it in
// another user's directory, it becomes that user's, who would otherwise be locked out.
class RawFile {
public:
  static Result<RawFile> open(const std::string& path, Links links);
  static Result<RawFile> open_or_create(const std::string& path);
  static Result<RawFile> create(const std::string& path); // BH_ERROR_EXISTS if it does
  static Result<RawFile> open_directory(const std::string& path);

  // A file without a name, to be published as `path`. BH_ERROR_UNSUPPORTED if there is no such
  // thing.
  static Result<RawFile> create_unnamed(const std::string& path);

  RawFile(RawFile&& other) noexcept
      : handle_(std::exchange(other.handle_, -1)), path_(std::move(other.path_)),
        named_(other.named_) {}
  RawFile& operator=(RawFile&& other) noexcept {
    std::swap(handle_, other.handle_);
    std::swap(path_, other.path_);
    std::swap(named_, other.named_);
    return *this;
  }
  ~RawFile();

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] Result<Facts> facts() const;

  // With all that `copy_access` needs of a model.
  [[nodiscard]] Result<Facts> facts_and_access() const;

  // Both begin at the first byte. A right `likely_size` spares the buffer from growing.
  [[nodiscard]] Result<std::string> read(std::size_t at_most, std::size_t likely_size = 4095) const;
  Result<> write(std::string_view content) const;

  // Makes a file's content, or a directory's names, survive a power cut.
  Result<> flush() const;

  Result<> set_modified(std::int64_t modified_ns) const;

  // For a new file that is to replace `model`, before its first byte.
  Result<> copy_access(const Facts& model) const;

  // The kernel's lock, held until the file closes. False if someone else's is in the way.
  [[nodiscard]] Result<bool> try_lock(Sharing sharing) const;

  // Whether anyone has the file open for writing. [a thread that blocks all signals]
  [[nodiscard]] Writers writers() const;

  // Gives the file the name `path` in place of the one it has, if any. Never replaces: fails with
  // BH_ERROR_EXISTS, or with BH_ERROR_UNSUPPORTED if the file system cannot promise that.
  Result<> publish(const std::string& path);

  // Renames the file over `path`, atomically.
  Result<> replace(const std::string& path);

  // Maps a file that has been written in full, so that stores outlive the process. The mapping
  // outlives the RawFile. Null where a store could still need a new block or a server, and so
  // fault.
  [[nodiscard]] std::shared_ptr<void> map_shared(std::size_t size) const;

private:
  RawFile(std::intptr_t handle, std::string path, bool named)
      : handle_(handle), path_(std::move(path)), named_(named) {}
  void set_owner_and_mode() const;

  std::intptr_t handle_;
  std::string path_;
  bool named_;
};

// The beginning of a file that is no link.
inline Result<std::string> read(const std::string& path, std::size_t at_most) {
  const Result<RawFile> file = RawFile::open(path, Links::refuse);
  return file ? file->read(at_most) : file.error();
}

// Of the name itself, even if it is a link. Nothing if there is no such name.
Result<std::optional<Facts>> facts_of(const std::string& path);

// Succeeds if the name is gone already.
Result<> remove(const std::string& path);

// The names in a directory that begin with `prefix`.
Result<std::vector<std::string>> list(const std::string& directory, std::string_view prefix);

// Makes a private directory and those above it, where they are missing.
Result<> make_directories(const std::string& path, bool flush);

// Where the links at the end of `path` lead, whether or not a file is there.
Result<std::string> follow_links(const std::string& path);

// Overwrites the beginning of a file, if it can. A fault handler may call it.
void overwrite(const std::string& path, std::string_view content);

std::string directory_of(std::string_view path);
std::string_view name_of(std::string_view path);

} // namespace bulkhead::os::raw
