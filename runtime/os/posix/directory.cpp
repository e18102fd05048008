#include <dirent.h>
#include <sys/stat.h>

#include <optional>

#include "os/denials.hpp"
#include "os/file.hpp"
#include "os/posix/checked_path.hpp"
#include "os/posix/descriptor.hpp"
#include "os/posix/directory_stream.hpp"
#include "os/posix/file_path.hpp"
#include "os/posix/ownership_transfer.hpp"

namespace bulkhead::os {
namespace {

bh_file_type type_of_entry(unsigned char type) {
  switch (type) {
  case DT_UNKNOWN: return BH_FILE_UNKNOWN;
  case DT_REG: return BH_FILE_REGULAR;
  case DT_DIR: return BH_FILE_DIRECTORY;
  case DT_LNK: return BH_FILE_LINK;
  default: return BH_FILE_OTHER;
  }
}

// Keeps entries, which the next readdir may overwrite, until there are enough to hand over.
class EntryBatch {
public:
  [[nodiscard]] bool full() const { return count_ == capacity; }

  void add(const dirent& entry, std::string_view name) {
    entries_[count_++] = {names_ + used_, static_cast<std::uint32_t>(name.size()),
                          type_of_entry(entry.d_type), entry.d_ino};
    used_ += name.copy(names_ + used_, sizeof entry.d_name - 1);
    names_[used_++] = '\0';
  }

  bool hand_to(const EntryVisitor& visit) {
    used_ = 0;
    return count_ == 0 || visit({entries_, std::exchange(count_, 0)});
  }

private:
  static constexpr std::size_t capacity = 64;
  bh_directory_entry entries_[capacity];
  char names_[capacity * sizeof(dirent::d_name)];
  std::size_t count_ = 0;
  std::size_t used_ = 0;
};

} // namespace

Result<> list_directory(FilePath where, const EntryVisitor& visit) {
  DirectoryStream stream(Descriptor(uninterrupted(
      [&] { return ::openat(start_of(where), where.path, O_RDONLY | O_DIRECTORY | O_CLOEXEC); })));
  if (!stream) {
    note_denial(PathAccess::read, where.path, start_of(where));
    return path_error("list", where.path);
  }

  EntryBatch batch;
  for (;;) {
    errno = 0;
    const dirent* entry = stream.next();
    if (entry == nullptr) {
      break;
    }
    if (const std::string_view name = entry->d_name; name != "." && name != "..") {
      batch.add(*entry, name);
    }
    if (batch.full() && !batch.hand_to(visit)) {
      return {};
    }
  }
  if (errno != 0) {
    return path_error("list", where.path);
  }
  batch.hand_to(visit);
  return {};
}

Result<> make_directories(FilePath where, std::uint32_t mode) {
  const OwnershipTransfer transfer = OwnershipTransfer::to_owner_of(where.home);
  std::optional<Error> refusal;
  const auto make = [&] {
    const auto place = CheckedPath::of(start_of(where), where.path, CheckedPath::LastLink::stays);
    refusal = place ? std::nullopt : std::optional(place.error());
    return place && (transfer.applies_at(place->start(), place->name())
                         ? transfer.make_directory(place->start(), place->name(), mode)
                         : ::mkdirat(place->start(), place->name(), mode)) == 0;
  };
  if (make()) {
    return {};
  }
  if (errno == ENOENT) {
    const std::string_view path = where.path;
    const std::string above = holder_of(path.substr(0, path.find_last_not_of('/') + 1));
    if (above != "./") {
      if (Result<> made = make_directories({where.directory, above.c_str(), where.home}, mode);
          !made) {
        return made;
      }
    }
    if (make()) {
      return {};
    }
  }
  note_denial(PathAccess::make_directory, where.path, start_of(where));
  Error error = refusal.value_or(path_error("make the directory", where.path));
  const Result<bh_file_info> present = stat_path(where);
  return present && present->type == BH_FILE_DIRECTORY ? Result<>() : std::move(error);
}

} // namespace bulkhead::os
