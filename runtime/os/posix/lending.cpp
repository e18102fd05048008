#include "os/lending.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <climits>

#include "os/error.hpp"
#include "os/posix/descriptor.hpp"

namespace bulkhead::os {
namespace {

std::string path_of_descriptor(std::intptr_t number) {
  return "/proc/self/fd/" + std::to_string(number);
}

// O_PATH needs no right to the file, so it must not count as reading.
std::uint32_t access_in(int flags) {
  switch (flags & (O_PATH | 3)) {
  case O_RDONLY: return BH_LEND_READ;
  case O_WRONLY: return BH_LEND_WRITE;
  case O_RDWR: return BH_LEND_READ | BH_LEND_WRITE;
  default: return 0;
  }
}

// O_NONBLOCK keeps it from waiting for a lease, or for the other end of a pipe.
Descriptor open_anew(const Descriptor& file, std::uint32_t access, int flags) {
  const int mode = access == BH_LEND_READ ? O_RDONLY : access == BH_LEND_WRITE ? O_WRONLY : O_RDWR;
  return Descriptor(::open(path_of_descriptor(file.get()).c_str(),
                           mode | (flags & O_APPEND) | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
}

bool is_memory_file(std::intptr_t number) {
  std::array<char, 7> start{};
  return ::readlink(path_of_descriptor(number).c_str(), start.data(), start.size()) > 0 &&
         std::string_view(start.data(), start.size()) == "/memfd:";
}

// A receiver expects a pipe to wait for it, whatever its lender does. A file that may not be opened
// anew is shared as it is, unless that would give more than was lent.
Result<void> narrow(Descriptor& file, std::uint32_t access, int flags, mode_t type,
                    std::int64_t position) {
  const bool allows_more = access_in(flags) != access;
  if (!S_ISREG(type) && !allows_more && !(S_ISFIFO(type) && (flags & O_NONBLOCK) != 0)) {
    return {};
  }
  Descriptor own = open_anew(file, access, flags);
  if (const int failure = errno;
      !own && ((failure != EACCES && failure != ENOENT && failure != ENXIO) ||
               (allows_more && !(access == BH_LEND_WRITE && is_memory_file(file.get()))))) {
    return system_error(failure, "cannot lend a file, since it cannot be opened anew");
  }
  if (own && !S_ISREG(type)) {
    ::fcntl(own.get(), F_SETFL, flags & ~O_NONBLOCK);
  }
  const bool is_shared = !own;
  if (own) {
    file = std::move(own);
  }
  if (S_ISREG(type) && (position > 0 || is_shared)) {
    ::lseek(file.get(), position, SEEK_SET);
  }
  return {};
}

} // namespace

Result<FileToLend> copy_to_lend(const bh_lent_file& lent, Narrowing narrowing) {
  if (Result<void> sound = check_lent_file(lent); !sound) {
    return sound.error();
  }
  // The copy is what is checked, since another thread may put something else at the number.
  const int number =
      lent.descriptor <= INT_MAX && lent.descriptor >= 0 ? static_cast<int>(lent.descriptor) : -1;
  Descriptor file(::fcntl(number, F_DUPFD_CLOEXEC, 3));
  struct stat status {};
  if (!file || ::fstat(file.get(), &status) != 0) {
    return errno == EBADF ? lent_while_closed(lent.descriptor)
                          : system_error(errno, "cannot lend a file");
  }
  const bool is_regular = S_ISREG(status.st_mode);
  if (!is_regular && !S_ISFIFO(status.st_mode) && !S_ISCHR(status.st_mode)) {
    return lent_wrong_kind();
  }
  const int flags = ::fcntl(file.get(), F_GETFL);
  if (const std::uint32_t missing = lent.access & ~access_in(flags); missing != 0) {
    return lent_without_access(missing);
  }
  const std::int64_t position = !is_regular ? 0
                                : lent.position != BH_LENDERS_POSITION
                                    ? lent.position
                                    : ::lseek(file.get(), 0, SEEK_CUR);
  if (narrowing == Narrowing::now) {
    Result<void> narrowed = narrow(file, lent.access, flags, status.st_mode, position);
    if (!narrowed) {
      return narrowed.error();
    }
  }
  return FileToLend{SystemFile::adopt(file.release(), (flags & O_APPEND) != 0),
                    std::max<std::int64_t>(position, 0),
                    S_ISFIFO(status.st_mode) || status.st_nlink == 0};
}

// Landlock does not see these, so only their mode is in the way. That is never widened again, or an
// earlier receiver could use the moment. A memfd stays readable, since it is lent to be mapped.
Result<void> guard_against_reopening(const SystemFile& file, std::uint32_t access) {
  const std::string name = name_of_open_file(file);
  const bool is_pipe = name.starts_with("pipe:");
  if (!is_pipe && !name.starts_with("/memfd:")) {
    return {};
  }
  const mode_t kept = ((access & BH_LEND_WRITE) != 0 ? 0222 : 0) |
                      ((access & BH_LEND_READ) != 0 || !is_pipe ? 0555 : 0);
  const int number = static_cast<int>(file.native());
  struct stat status {};
  if (::fstat(number, &status) != 0 ||
      ((status.st_mode & 0777 & ~kept) != 0 && ::fchmod(number, status.st_mode & kept) != 0 &&
       (status.st_mode & 0077 & ~kept) != 0)) { // another user's pipe is closed to it anyway
    return system_error(errno, "cannot lend " + name + " to a sandbox");
  }
  return {};
}

std::string name_of_open_file(const SystemFile& file) {
  std::array<char, PATH_MAX> name; // NOLINT(*-member-init)
  const ssize_t size =
      ::readlink(path_of_descriptor(file.native()).c_str(), name.data(), name.size());
  return {name.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))};
}

} // namespace bulkhead::os
