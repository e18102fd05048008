#include "os/posix/broker/metadata_calls.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>

#include "os/posix/broker/instances.hpp"

namespace bulkhead::os::broker {

HeldFile MetadataCalls::approve(Call& call, const Target& target, PathAccess access) const {
  const std::string path = target.path ? call.text(*target.path) : "";
  if (path.empty() && target.path && (target.flags & AT_EMPTY_PATH) == 0) {
    throw Failure{ENOENT};
  }
  const bool follows = path.empty() || (target.flags & AT_SYMLINK_NOFOLLOW) == 0;
  HeldFile file(call.own_path(target.start, path), follows ? 0 : O_NOFOLLOW);
  call.confirm();
  const std::string real = file.real_path();
  // These have no name that others could reach them by. A memfd that it was lent for reading is not
  // writable, and must stay so.
  struct stat status {};
  if (path.empty() && (real.starts_with("socket:") || real.starts_with("/memfd:"))) {
    if (::fstat(file.file.get(), &status) != 0 || (status.st_mode & S_IWUSR) == 0) {
      throw Failure{EPERM};
    }
    return file;
  }
  call.instances().check_path(call, real);
  std::optional<Denial> denial = files_.judge(access, real);
  if (denial && !real.starts_with('/')) {
    throw Failure{EPERM}; // a pipe, which no grant covers
  }
  if (S_ISCHR(file.type()) || S_ISBLK(file.type())) {
    denial = Denial{"change the mode, owner or times of the device " + real};
  }
  if (denial) {
    report_(*denial);
    throw Failure{EPERM};
  }
  return file;
}

// Whoever ran such a program would do the plugin's work, with its user's rights and no sandbox.
Answer MetadataCalls::change_mode(Call& call, const Target& target, int first) const {
  const HeldFile file = approve(call, target);
  const auto mode = static_cast<mode_t>(call.integer(first));
  if ((mode & (S_ISUID | S_ISGID)) != 0 && !S_ISDIR(file.type())) {
    report_({"make " + file.real_path() + " a set-user-ID or set-group-ID program"});
    return Answer::error(EPERM);
  }
  return Answer::of(::chmod(file.fixed_path().c_str(), mode));
}

Answer MetadataCalls::change_owner(Call& call, const Target& target, int first) const {
  const HeldFile file = approve(call, target);
  return Answer::of(::fchownat(file.file.get(), "", static_cast<uid_t>(call.integer(first)),
                               static_cast<gid_t>(call.integer(first + 1)), AT_EMPTY_PATH));
}

Answer MetadataCalls::change_times(Call& call, const Target& target, int first) const {
  using Times = std::array<timespec, 2>;
  const Times times = call.argument(first) != 0 ? call.read_as<Times>(call.argument(first))
                                                : Times{{{0, UTIME_NOW}, {0, UTIME_NOW}}};
  const HeldFile file = approve(call, target);
  return Answer::of(::utimensat(AT_FDCWD, file.fixed_path().c_str(), times.data(), 0));
}

Answer MetadataCalls::truncate(Call& call) const {
  const HeldFile file = approve(call, {AT_FDCWD, 0}, PathAccess::write);
  return Answer::of(::truncate(file.fixed_path().c_str(), static_cast<off_t>(call.argument(1))));
}

} // namespace bulkhead::os::broker
