#include "os/raw_file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdio>

#include "os/error.hpp"
#include "os/posix/checked_path.hpp"
#include "os/posix/file_path.hpp"
#include "os/posix/kept_access.hpp"
#include "os/posix/kernel.hpp"
#include "os/posix/ownership_transfer.hpp"
#include "os/posix/raw_facts.hpp"
#include "os/posix/spare_descriptors.hpp"
#include "os/posix/write_signals.hpp"

namespace bulkhead::os::raw {
namespace {

constexpr unsigned private_mode = S_IRUSR | S_IWUSR;

// errno is read before the message's allocations can change it.
Error cannot(const char* verb, const std::string& path) {
  const int code = errno;
  return system_error(code, std::string("cannot ") + verb + " " + path);
}

Result<CheckedPath> checked_name(const std::string& path) {
  return CheckedPath::of(AT_FDCWD, path, CheckedPath::LastLink::stays);
}

// The kernel grants a read lease only while nobody has the file open for writing. It announces a
// later writer by SIGIO, which would kill the host unless it is aimed at this thread.
Writers ask_for_lease(std::intptr_t descriptor) {
  const f_owner_ex self{F_OWNER_TID, static_cast<pid_t>(::gettid())};
  if (kernel(SYS_fcntl, descriptor, F_SETOWN_EX, &self) < 0) {
    return Writers::unknown;
  }
  if (kernel(SYS_fcntl, descriptor, F_SETLEASE, F_RDLCK) < 0) {
    return errno == EAGAIN ? Writers::some : Writers::unknown;
  }
  kernel(SYS_fcntl, descriptor, F_SETLEASE, F_UNLCK);
  return Writers::none;
}

// NFSv4 and SMB refuse a lease in the same words when they merely hold no delegation. So a refusal
// proves a writer only where a file that certainly has none gets its lease.
bool refusal_proves_writer(const std::string& directory) {
  const int made = SpareDescriptors::open(directory.c_str(), O_RDWR | O_TMPFILE, private_mode);
  if (made < 0) {
    return errno == EMFILE || errno == ENFILE; // the next attempt will know
  }
  kernel(SYS_fchmod, made, private_mode); // whatever the umask
  char path[48];
  std::snprintf(path, sizeof path, "/proc/thread-self/fd/%d", made);
  const int unwritten = SpareDescriptors::open(path, O_RDONLY);
  const int failure = errno;
  SpareDescriptors::close(made);
  if (unwritten < 0) {
    return failure == EMFILE || failure == ENFILE;
  }
  const bool granted = ask_for_lease(unwritten) == Writers::none;
  SpareDescriptors::close(unwritten);
  return granted;
}

} // namespace

Result<RawFile> RawFile::open(const std::string& path, Links links) {
  // Without O_NONBLOCK, a FIFO in the file's place would stop the lifeboat for ever.
  const int number = SpareDescriptors::open(
      path.c_str(), O_RDONLY | O_NONBLOCK | (links == Links::refuse ? O_NOFOLLOW : 0));
  if (number < 0) {
    return cannot("open", path);
  }
  return RawFile(number, path, true);
}

Result<RawFile> RawFile::open_or_create(const std::string& path) {
  // Writable, because NFS grants an exclusive lock on nothing else.
  constexpr int flags = O_RDWR | O_NONBLOCK | O_NOFOLLOW;
  const Result<CheckedPath> place = checked_name(path);
  if (!place) {
    return place.error();
  }
  int number = SpareDescriptors::open_at(place->start(), place->name(), flags);
  if (number < 0 && errno == ENOENT) {
    if (Result<RawFile> made = create(path); made.status() != BH_ERROR_EXISTS) {
      return made;
    }
    number = SpareDescriptors::open_at(place->start(), place->name(), flags);
  }
  if (number < 0) {
    return cannot("open", path);
  }
  return RawFile(number, path, true);
}

Result<RawFile> RawFile::create(const std::string& path) {
  const Result<CheckedPath> place = checked_name(path);
  if (!place) {
    return place.error();
  }
  const int number = SpareDescriptors::open_at(place->start(), place->name(),
                                               O_RDWR | O_CREAT | O_EXCL, private_mode);
  if (number < 0) {
    return cannot("create", path);
  }
  RawFile file(number, path, true);
  file.set_owner_and_mode();
  return file;
}

Result<RawFile> RawFile::open_directory(const std::string& path) {
  const int number = SpareDescriptors::open(path.c_str(), O_RDONLY | O_DIRECTORY);
  if (number < 0) {
    return cannot("open", path);
  }
  return RawFile(number, path, true);
}

Result<RawFile> RawFile::create_unnamed(const std::string& path) {
  if (OwnershipTransfer::to_any_user().applies_at(AT_FDCWD, path)) {
    return Error{BH_ERROR_UNSUPPORTED, "only a file's name shows whose directory it is in"};
  }
  const int number =
      SpareDescriptors::open(directory_of(path).c_str(), O_RDWR | O_TMPFILE, private_mode);
  if (number < 0) {
    errno = errno == EISDIR || errno == EINVAL ? EOPNOTSUPP : errno;
    return cannot("create", path);
  }
  RawFile file(number, path, false);
  file.set_owner_and_mode();
  return file;
}

void RawFile::set_owner_and_mode() const {
  if (const Result<Facts> made = facts(); made && made->permissions != private_mode) {
    kernel(SYS_fchmod, handle_, private_mode); // the umask took some of the owner's own rights
  }
  if (named_) {
    OwnershipTransfer::to_any_user().give_file(static_cast<int>(handle_), AT_FDCWD, path_);
  }
}

RawFile::~RawFile() {
  if (handle_ >= 0) {
    SpareDescriptors::close(static_cast<int>(handle_));
  }
}

Result<Facts> RawFile::facts() const {
  Facts facts;
  if (!stat_at(static_cast<int>(handle_), "", AT_EMPTY_PATH, facts)) {
    return cannot("examine", path_);
  }
  return facts;
}

Result<Facts> RawFile::facts_and_access() const {
  Result<Facts> all = facts();
  if (!all || !all->regular) {
    return all;
  }
  Result<Attributes> attributes = read_attributes(static_cast<int>(handle_), path_);
  if (!attributes) {
    return attributes.error();
  }
  all->attributes = *std::move(attributes);
  return all;
}

Result<std::string> RawFile::read(std::size_t at_most, std::size_t likely_size) const {
  std::string content;
  for (std::size_t size = 0;;) {
    if (size == content.size()) {
      content.resize(std::min(at_most, std::max(2 * size, likely_size + 1)));
    }
    const long count = size == at_most ? 0
                                       : kernel(SYS_pread64, handle_, content.data() + size,
                                                content.size() - size, size);
    if (count < 0) {
      return cannot("read", path_);
    }
    if (count == 0) {
      content.resize(size);
      return content;
    }
    size += count;
  }
}

Result<> RawFile::write(std::string_view content) const {
  for (std::size_t done = 0; done < content.size();) {
    const std::string_view rest = content.substr(done);
    const long count = write_without_signal(SIGXFSZ, rest.size(), [&] {
      return kernel(SYS_pwrite64, handle_, rest.data(), rest.size(), done);
    });
    if (count <= 0) {
      errno = count == 0 ? ENOSPC : errno;
      return cannot("write", path_);
    }
    done += count;
  }
  return {};
}

Result<> RawFile::flush() const {
  // EINVAL: this file system has nothing to flush, which some say of directories.
  if (kernel(SYS_fsync, handle_) < 0 && errno != EINVAL) {
    return cannot("flush", path_);
  }
  return {};
}

Result<> RawFile::set_modified(std::int64_t modified_ns) const {
  const timespec times[] = {{0, UTIME_OMIT},
                            {modified_ns / 1'000'000'000, modified_ns % 1'000'000'000}};
  if (kernel(SYS_utimensat, handle_, 0, &times[0], 0) < 0) {
    return cannot("set the time of", path_);
  }
  return {};
}

Result<> RawFile::copy_access(const Facts& model) const {
  return give_access_of(model, static_cast<int>(handle_), path_);
}

Result<bool> RawFile::try_lock(Sharing sharing) const {
  if (kernel(SYS_flock, handle_, (sharing == Sharing::shared ? LOCK_SH : LOCK_EX) | LOCK_NB) == 0) {
    return true;
  }
  if (errno == EWOULDBLOCK) {
    return false;
  }
  Error error = cannot("lock", path_);
  if (error.status == BH_ERROR_UNSUPPORTED) {
    error.fix = "keep the file on a file system that has locks; for NFS, start its lock service";
  }
  return error;
}

Writers RawFile::writers() const {
  const Writers answer = ask_for_lease(handle_);
  return answer == Writers::some && !refusal_proves_writer(directory_of(path_)) ? Writers::unknown
                                                                                : answer;
}

Result<> RawFile::publish(const std::string& path) {
  // Not /proc/self: that is the main table, in which this number is some file of the host's.
  const std::string source = named_ ? path_ : "/proc/thread-self/fd/" + std::to_string(handle_);
  const auto unsupported = [] {
    return errno == EPERM || errno == EOPNOTSUPP || errno == ENOSYS || errno == EINVAL;
  };
  const Result<CheckedPath> from = named_ ? checked_name(source) : CheckedPath(AT_FDCWD, source);
  const Result<CheckedPath> to = from ? checked_name(path) : from.error();
  if (!to) {
    return to.error();
  }
  long result = kernel(SYS_linkat, from->start(), from->name(), to->start(), to->name(),
                       named_ ? 0 : AT_SYMLINK_FOLLOW);
  if (result < 0 && named_ && may_lack_links(errno)) {
    result = kernel(SYS_renameat2, from->start(), from->name(), to->start(), to->name(),
                    rename_no_replace);
  }
  if (result < 0) {
    errno = unsupported() || (!named_ && (errno == ENOENT || errno == EXDEV)) ? EOPNOTSUPP : errno;
    Error error = cannot("create", path);
    // NFS reports a failure when only its reply was lost.
    const Result<Facts> own = facts();
    const Result<std::optional<Facts>> there = facts_of(path);
    if (!own || !there || !there->has_value() || !own->same_file(there->value())) {
      return error;
    }
  }
  if (named_) {
    static_cast<void>(remove(path_));
  }
  path_ = path;
  named_ = true;
  return {};
}

Result<> RawFile::replace(const std::string& path) {
  const Result<CheckedPath> from = checked_name(path_);
  const Result<CheckedPath> to = from ? checked_name(path) : from.error();
  if (!to) {
    return to.error();
  }
  if (kernel(SYS_renameat2, from->start(), from->name(), to->start(), to->name(), 0) < 0) {
    Error error = cannot("replace", path);
    if (error.status == BH_ERROR_BUSY) {
      error.retryable = false;
      error.fix = "if the file is a mount point, mount its directory instead";
    }
    return error;
  }
  path_ = path;
  return {};
}

} // namespace bulkhead::os::raw
