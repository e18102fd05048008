#include "os/posix/open_how.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cstdint>

#include "os/posix/kernel.hpp"
#include "os/posix/thread_descriptor.hpp"
#include "os/sandbox.hpp"

namespace bulkhead::os {
namespace {

constexpr std::uint64_t resolve_no_magic_links = 2;
constexpr std::uint64_t resolve_no_links = 4;

long open_resolving(int start, const char* path, int flags, unsigned mode, std::uint64_t resolve) {
  constexpr long call_openat2 = 437;
  const bool creates = (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE;
  const std::uint64_t how[]{static_cast<std::uint64_t>(flags | O_CLOEXEC), creates ? mode : 0,
                            resolve};
  return kernel(call_openat2, start, path, &how[0], sizeof how);
}

long open_name_by_name(std::string_view rest, int flags, unsigned mode) {
  ThreadDescriptor directory(kernel(SYS_openat, AT_FDCWD, "/", O_PATH | O_CLOEXEC));
  rest.remove_prefix(1);
  for (std::size_t slash = 0; directory && (slash = rest.find('/')) != std::string_view::npos;) {
    const std::string name(slash == 0 ? "." : rest.substr(0, slash));
    directory = ThreadDescriptor(kernel(SYS_openat, directory.get(), name.c_str(),
                                        O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    rest.remove_prefix(slash + 1);
  }
  const std::string name(rest.empty() ? "." : rest);
  const long file = directory ? kernel(SYS_openat, directory.get(), name.c_str(),
                                       flags | O_NOFOLLOW | O_CLOEXEC, mode)
                              : -1;
  // With O_PATH, O_NOFOLLOW opens the link itself.
  struct stat status {};
  if (file >= 0 && (flags & O_NOFOLLOW) == 0 &&
      kernel(SYS_newfstatat, file, "", &status, AT_EMPTY_PATH) == 0 && S_ISLNK(status.st_mode)) {
    kernel_once(SYS_close, file);
    errno = ELOOP;
    return -1;
  }
  return file;
}

} // namespace

long open_without_links(const std::string& path, int flags, unsigned mode) {
  const long file = open_resolving(AT_FDCWD, path.c_str(), flags, mode, resolve_no_links);
  return file < 0 && errno == ENOSYS ? open_name_by_name(path, flags, mode) : file;
}

// Read as text, a magic link leads to the file's own path, or nowhere.
long open_without_magic_links(int start, const std::string& path, int flags, unsigned mode) {
  const long file = open_resolving(start, path.c_str(), flags, mode, resolve_no_magic_links);
  if (file >= 0 || errno != ENOSYS) {
    return file;
  }
  const std::string whole = path.starts_with('/') ? path
                            : start == AT_FDCWD
                                ? "/proc/thread-self/cwd/" + path
                                : "/proc/thread-self/fd/" + std::to_string(start) + "/" + path;
  const std::string name = whole.substr(whole.rfind('/') + 1);
  const bool keeps_last_link = ((flags & O_NOFOLLOW) != 0 || (flags & O_EXCL) != 0) && name != "..";
  return open_name_by_name(keeps_last_link
                               ? real_path(whole.substr(0, whole.rfind('/') + 1)) + "/" + name
                               : real_path(whole),
                           flags, mode);
}

} // namespace bulkhead::os
