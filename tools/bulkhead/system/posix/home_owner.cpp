#include "system/home_owner.hpp"

#include <bulkhead/cpp/result.hpp>
#include <fcntl.h>
#include <fmt/format.h>
#include <grp.h>
#include <linux/capability.h>
#include <pwd.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstring>
#include <filesystem>
#include <vector>

#include "os/posix/descriptor.hpp"

namespace bulkhead::os {
namespace {

struct DirectoryOwner {
  uid_t user = 0;
  gid_t group = 0;
  std::string roots_part = "/"; // of the path: the directories before the first that is not root's
};

// Walks the path by descriptors, so that a link cannot be slipped in between two looks.
DirectoryOwner owner_of_directory(const std::string& directory) {
  constexpr int flags = O_PATH | O_NOFOLLOW | O_CLOEXEC;
  std::error_code ignored;
  std::string rest = std::filesystem::absolute(directory, ignored).string();
  DirectoryOwner owner;
  bool is_roots_so_far = true;
  Descriptor here(::open("/", flags));
  for (int links = 0; !rest.empty() && links <= 40;) {
    const std::string name = rest.substr(0, rest.find('/'));
    rest.erase(0, name.size() + 1);
    Descriptor next(::openat(here.get(), name.empty() ? "." : name.c_str(), flags));
    struct stat status {};
    if (!next || ::fstat(next.get(), &status) != 0) {
      break; // what is made there will belong to the owner of the last directory
    }
    if (S_ISLNK(status.st_mode) && status.st_uid == 0) {
      std::array<char, PATH_MAX> target{};
      const ssize_t size = ::readlinkat(next.get(), "", target.data(), target.size());
      rest.insert(0, std::string(target.data(), std::max<ssize_t>(size, 0)) + "/");
      if (rest.starts_with('/')) {
        here = Descriptor(::open("/", flags));
        owner.roots_part = is_roots_so_far ? "/" : owner.roots_part;
      }
      ++links;
      continue;
    }
    owner.user = status.st_uid;
    owner.group = status.st_gid;
    if (S_ISLNK(status.st_mode)) {
      break;
    }
    is_roots_so_far = is_roots_so_far && status.st_uid == 0;
    owner.roots_part += is_roots_so_far ? name + "/" : "";
    here = std::move(next);
  }
  return owner;
}

// Those of the user's account. Without one, the directory's, unless that is root's.
std::vector<gid_t> groups_of(const DirectoryOwner& owner) {
  constexpr gid_t nobodys_group = 65534;
  const passwd* const account = ::getpwuid(owner.user);
  if (account == nullptr) {
    return {owner.group != 0 ? owner.group : nobodys_group};
  }
  std::vector<gid_t> groups(NGROUPS_MAX);
  int count = NGROUPS_MAX;
  const bool listed = ::getgrouplist(account->pw_name, account->pw_gid, groups.data(), &count) > 0;
  groups.resize(listed ? count : 0);
  groups.insert(groups.begin(), account->pw_gid);
  return groups;
}

// For this thread, and those that it starts. It gives no right to change anything.
bool regain_right_to_read() {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
  if (::syscall(SYS_capget, &header, sets.data()) != 0) {
    return false;
  }
  sets[0].effective |= 1U << CAP_DAC_READ_SEARCH;
  return ::syscall(SYS_capset, &header, sets.data()) == 0;
}

} // namespace

struct ActingAsOwner::FormerIdentity {
  FormerIdentity() : groups(std::max(::getgroups(0, nullptr), 0)) {
    groups.resize(std::max(::getgroups(static_cast<int>(groups.size()), groups.data()), 0));
  }

  // If this fails, the process merely stays the user.
  ~FormerIdentity() {
    [[maybe_unused]] const bool restored = ::seteuid(0) == 0 && ::setegid(group) == 0 &&
                                           ::setgroups(groups.size(), groups.data()) == 0;
  }

  gid_t group = ::getegid();
  std::vector<gid_t> groups;
};

ActingAsOwner::ActingAsOwner(const std::string& directory) {
  const DirectoryOwner owner =
      ::geteuid() == 0 && !directory.empty() ? owner_of_directory(directory) : DirectoryOwner();
  if (owner.user == 0) {
    return;
  }
  const std::vector<gid_t> groups = groups_of(owner);
  former_ = std::make_unique<FormerIdentity>();
  // A home may lie below a directory that only root can enter, as a container's volume does.
  if (::setgroups(groups.size(), groups.data()) != 0 || ::setegid(groups.front()) != 0 ||
      ::seteuid(owner.user) != 0 ||
      (::faccessat(AT_FDCWD, owner.roots_part.c_str(), X_OK, AT_EACCESS) != 0 &&
       !regain_right_to_read())) {
    throw bh::Exception(BH_ERROR_DENIED,
                        fmt::format("cannot work in {} as its owner, user {}: {}", directory,
                                    owner.user, std::strerror(errno)),
                        "run the command as that user");
  }
}

ActingAsOwner::~ActingAsOwner() = default;

} // namespace bulkhead::os
