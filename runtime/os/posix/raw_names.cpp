#include "os/raw_file.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <climits>
#include <cstddef>
#include <cstring>
#include <memory>

#include "os/error.hpp"
#include "os/posix/checked_path.hpp"
#include "os/posix/kernel.hpp"
#include "os/posix/ownership_transfer.hpp"
#include "os/posix/raw_facts.hpp"
#include "os/posix/spare_descriptors.hpp"

namespace bulkhead::os::raw {
namespace {

Error name_failure(const char* action, const std::string& path) {
  const int code = errno;
  return system_error(code, action + path);
}

// A lock is taken where a link leads, by a path in which that link no longer shows.
Result<std::string> checked_destination(const std::string& link, const std::string& destination) {
  const auto place = CheckedPath::of(AT_FDCWD, link, CheckedPath::LastLink::is_followed);
  if (!place) {
    return place.error();
  }
  return place->without_links().empty() ? destination : place->without_links();
}

struct CloseDirectory {
  void operator()(const int* number) const {
    if (*number >= 0) {
      SpareDescriptors::close(*number);
    }
  }
};

} // namespace

bool stat_at(int directory, const char* path, int flags, Facts& facts) {
  struct stat status {};
  if (kernel(SYS_newfstatat, directory, path, &status, flags) < 0) {
    return false;
  }
  // Times past the year 2262 would overflow.
  constexpr std::int64_t far = 4'000'000'000;
  const std::int64_t seconds = std::max(-far, std::min<std::int64_t>(status.st_mtim.tv_sec, far));
  facts = {.device = status.st_dev,
           .inode = status.st_ino,
           .size = static_cast<std::uint64_t>(status.st_size),
           .modified_ns = seconds * 1'000'000'000 + status.st_mtim.tv_nsec,
           .permissions = status.st_mode & 0777,
           .owner = status.st_uid,
           .group = status.st_gid,
           .regular = S_ISREG(status.st_mode),
           .exposed = (status.st_mode & (S_IRWXG | S_IRWXO)) != 0};
  return true;
}

Result<std::optional<Facts>> facts_of(const std::string& path) {
  if (Facts facts; stat_at(AT_FDCWD, path.c_str(), AT_SYMLINK_NOFOLLOW, facts)) {
    return facts;
  }
  if (errno == ENOENT) {
    return std::nullopt;
  }
  return name_failure("cannot examine ", path);
}

Result<> remove(const std::string& path) {
  const auto place = CheckedPath::of(AT_FDCWD, path, CheckedPath::LastLink::stays);
  if (!place) {
    return errno == ENOENT ? Result<>() : place.error();
  }
  if (kernel(SYS_unlinkat, place->start(), place->name(), 0) < 0 && errno != ENOENT) {
    return name_failure("cannot remove ", path);
  }
  return {};
}

Result<std::vector<std::string>> list(const std::string& directory, std::string_view prefix) {
  const int number = SpareDescriptors::open(directory.c_str(), O_RDONLY | O_DIRECTORY);
  const std::unique_ptr<const int, CloseDirectory> closer(&number);
  std::vector<std::string> names;
  std::vector<char> buffer(std::size_t{32} * 1024);
  while (number >= 0) {
    const long size = kernel(SYS_getdents64, number, buffer.data(), buffer.size());
    if (size == 0) {
      return names;
    }
    if (size < 0) {
      break;
    }
    for (const char* entry = buffer.data(); entry < buffer.data() + size;) {
      const std::string_view name = entry + offsetof(dirent64, d_name);
      if (name.starts_with(prefix) && name != "." && name != "..") {
        names.emplace_back(name);
      }
      decltype(dirent64::d_reclen) length = 0;
      std::memcpy(&length, entry + offsetof(dirent64, d_reclen), sizeof length);
      entry += length;
    }
  }
  return name_failure("cannot list ", directory);
}

Result<> make_directories(const std::string& path, bool flush) {
  const std::string parent = directory_of(path);
  std::optional<Error> refusal;
  const auto make = [&, transfer = OwnershipTransfer::to_any_user()]() -> long {
    const auto place = CheckedPath::of(AT_FDCWD, path, CheckedPath::LastLink::stays);
    refusal = place ? std::nullopt : std::optional(place.error());
    if (!place) {
      return -1;
    }
    return transfer.applies_at(place->start(), place->name())
               ? transfer.make_directory(place->start(), place->name(), S_IRWXU)
               : kernel(SYS_mkdirat, place->start(), place->name(), S_IRWXU);
  };
  long made = make();
  if (made < 0 && errno == ENOENT && parent != path) {
    if (Result<> above = make_directories(parent, flush); !above) {
      return above;
    }
    made = make();
  }
  if (made < 0) {
    return errno == EEXIST ? Result<>() : refusal.value_or(name_failure("cannot create ", path));
  }
  if (!flush) {
    return {};
  }
  const Result<RawFile> holder = RawFile::open_directory(parent);
  return holder ? holder->flush() : holder.error();
}

Result<std::string> follow_links(const std::string& path) {
  std::string current = path;
  for (int hops = 0; hops < 40; ++hops) {
    char target[PATH_MAX];
    const long size = kernel(SYS_readlinkat, AT_FDCWD, current.c_str(), &target[0], sizeof target);
    if (size < 0) {
      if (errno == EINVAL || errno == ENOENT) {
        return hops == 0 ? current : checked_destination(path, current);
      }
      return name_failure("cannot examine ", current);
    }
    current = target[0] == '/' ? "" : directory_of(current) + "/";
    current.append(target, size);
  }
  return system_error(ELOOP, "cannot follow " + path);
}

std::string directory_of(std::string_view path) {
  const std::size_t slash = path.rfind('/');
  if (slash == std::string_view::npos) {
    return ".";
  }
  return std::string(path.substr(0, slash == 0 ? 1 : slash));
}

std::string_view name_of(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

} // namespace bulkhead::os::raw
