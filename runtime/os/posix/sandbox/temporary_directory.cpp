#include "os/posix/sandbox/temporary_directory.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <array>
#include <cstdio>
#include <cstdlib>

#include "os/error.hpp"
#include "os/location.hpp"
#include "os/posix/directory_stream.hpp"
#include "os/posix/kernel.hpp"
#include "os/raw_file.hpp"

namespace bulkhead::os {
namespace {

constexpr std::string_view random_letters = "XXXXXX";

Descriptor open_own_directory(int start, const char* name) {
  const auto attempt = [&] {
    return Descriptor(::openat(start, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  };
  Descriptor directory = attempt();
  if (!directory && errno == EACCES && ::fchmodat(start, name, S_IRWXU, AT_SYMLINK_NOFOLLOW) == 0) {
    directory = attempt();
  }
  return directory;
}

// Calls `act` for each name, and gives whether it has succeeded for any.
template <class Act> bool for_each_name(const Descriptor& directory, Act act) {
  ::fchmod(directory.get(), S_IRWXU);
  DirectoryStream names(open_own_directory(directory.get(), "."));
  bool any = false;
  while (const dirent* const entry = names.next()) {
    const std::string_view name(entry->d_name);
    any = (name != "." && name != ".." && act(entry->d_name)) || any;
  }
  return any;
}

bool remove_name(const Descriptor& directory, const char* name) {
  return ::unlinkat(directory.get(), name, 0) == 0 ||
         ::unlinkat(directory.get(), name, AT_REMOVEDIR) == 0;
}

// A tree may be deeper than any limit on paths or descriptors. So this never goes down more than
// one level: what it finds there moves up to the top, for the next round.
void empty_directory(const Descriptor& top) {
  unsigned long moved = 0;
  const auto dissolve = [&](const char* name) {
    if (remove_name(top, name)) {
      return true;
    }
    const Descriptor inner = open_own_directory(top.get(), name);
    return inner && for_each_name(inner, [&](const char* own) {
             if (remove_name(inner, own)) {
               return true;
             }
             ::fchmod(open_own_directory(inner.get(), own).get(), S_IRWXU);
             int result = 0;
             do {
               result = ::renameat(inner.get(), own, top.get(), std::to_string(++moved).c_str());
             } while (result != 0 && (errno == ENOTEMPTY || errno == ENOTDIR));
             return result == 0;
           });
  };
  while (for_each_name(top, dissolve)) {
  }
}

} // namespace

Result<PrivateDirectory> PrivateDirectory::make(const std::string& prefix) {
  constexpr int most_attempts = 8; // another warden may take it for abandoned before it is locked
  for (int attempt = 0; attempt < most_attempts; ++attempt) {
    std::string path = prefix + std::string(random_letters);
    if (::mkdtemp(path.data()) == nullptr) {
      break;
    }
    Descriptor handle = open_own_directory(AT_FDCWD, path.c_str());
    if (handle && (::flock(handle.get(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) &&
        ::access(path.c_str(), F_OK) == 0) {
      return PrivateDirectory{std::move(path), std::move(handle)};
    }
  }
  return system_error(errno,
                      "cannot make a temporary directory in " + parent_directory(prefix + "."));
}

void PrivateDirectory::remove() const {
  if (handle && ::rmdir(path.c_str()) != 0) {
    empty_directory(handle);
    ::rmdir(path.c_str());
  }
}

bool PrivateDirectory::clear() const {
  const auto is_as_new = [this] {
    alignas(dirent64) std::array<char, 512> names; // NOLINT(*-member-init)
    constexpr long size_of_dots = 48;              // the entries of `.` and `..`
    struct stat status {};
    return ::fstat(handle.get(), &status) == 0 && (status.st_mode & 07777) == S_IRWXU &&
           ::lseek(handle.get(), 0, SEEK_SET) == 0 &&
           kernel(SYS_getdents64, handle.get(), names.data(), names.size()) == size_of_dots;
  };
  if (is_as_new()) {
    return true;
  }
  empty_directory(handle);
  return is_as_new();
}

void PrivateDirectory::remove_abandoned(const std::string& prefix) {
  const std::string parent = prefix.substr(0, prefix.rfind('/') + 1);
  const Result<std::vector<std::string>> names = raw::list(parent, "");
  for (const std::string& name : names ? *names : std::vector<std::string>()) {
    const std::string path = parent + name;
    if (!path.starts_with(prefix) || path.size() != prefix.size() + random_letters.size()) {
      continue;
    }
    const PrivateDirectory found{path, open_own_directory(AT_FDCWD, path.c_str())};
    struct stat status {};
    if (::fstat(found.handle.get(), &status) == 0 && status.st_uid == ::geteuid() &&
        ::flock(found.handle.get(), LOCK_EX | LOCK_NB) == 0) {
      found.remove();
    }
  }
}

} // namespace bulkhead::os
