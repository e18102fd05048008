#include "os/posix/kept_access.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <string_view>

#include "os/posix/file_path.hpp"
#include "os/posix/kernel.hpp"
#include "os/posix/raw_facts.hpp"
#include "os/posix/spare_descriptors.hpp"

namespace bulkhead::os {
namespace {

constexpr const char* posix_list_name = "system.posix_acl_access";

// NFSv4 shows one for every file, also where it only repeats the mode.
constexpr const char* nfs_list_name = "system.nfs4_acl";

// What Linux allows a value, and a list of names.
constexpr std::size_t largest_attribute = std::size_t{64} * 1024;

bool modes_are_fixed = false;

bool is_list_name(std::string_view name) {
  return name == posix_list_name || name == nfs_list_name;
}

bool is_kept_attribute(std::string_view name) {
  return is_list_name(name) || name.starts_with("user.") || name.starts_with("trusted.") ||
         name == "security.selinux" || name == "security.SMACK64";
}

// `file` is a descriptor or a path, to go with the two system calls.
template <class Place>
Result<Attributes> read_attributes_by(long list_call, long get_call, Place file,
                                      const std::string& path) {
  Attributes attributes;
  long size = kernel(list_call, file, 0, 0);
  if (size == 0 || (size < 0 && (errno == EOPNOTSUPP || errno == ENOSYS))) {
    return attributes;
  }
  std::string buffer(largest_attribute, '\0');
  if (size < 0 || (size = kernel(list_call, file, buffer.data(), buffer.size())) < 0) {
    return path_error("read the access list of", path);
  }
  const std::string names = buffer.substr(0, size);
  for (std::size_t at = 0; at < names.size(); at = names.find('\0', at) + 1) {
    const char* const name = &names[at];
    if (!is_kept_attribute(name)) {
      continue;
    }
    if (size = kernel(get_call, file, name, buffer.data(), buffer.size()); size >= 0) {
      attributes.emplace(name, buffer.substr(0, size));
    } else if (is_list_name(name) && errno != ENODATA && errno != EOPNOTSUPP) {
      return path_error("read the access list of", path);
    }
  }
  return attributes;
}

// The list without the three sets of rights that chmod(2) sets. After a header of 4 bytes, each
// entry has a tag, its rights and an id, of 2, 2 and 4 bytes, little-endian.
std::string posix_list_but_for_mode(const Attributes& attributes) {
  constexpr std::array<char, 3> owner_mask_and_others{0x01, 0x10, 0x20};
  const auto found = attributes.find(posix_list_name);
  std::string list = found != attributes.end() ? found->second : "";
  for (std::size_t at = 4; at + 8 <= list.size(); at += 8) {
    if (std::ranges::count(owner_mask_and_others, list[at]) != 0) {
      list[at + 2] = 0;
    }
  }
  return list;
}

Result<> give_owner_of(const raw::Facts& model, const raw::Facts& own, int descriptor,
                       const std::string& path) {
  const bool group_matters = has_access_list(model.attributes) ||
                             ((model.permissions >> 3U) & 07U) != (model.permissions & 07U);
  if ((own.owner != model.owner || own.group != model.group) &&
      kernel(SYS_fchown, descriptor, model.owner, model.group) < 0 &&
      (own.owner != model.owner || group_matters)) {
    Error error = path_error("keep the owner for", path);
    error.fix = "run as the file's owner and in its group, or remove the file first";
    return error;
  }
  return {};
}

// A list that is already right is not set again, since a sandbox allows no change of attributes.
Result<> give_lists_of(const Attributes& wanted, const Attributes& own, int descriptor,
                       const std::string& path) {
  const auto set = [&](const char* name) {
    const std::string& list = wanted.at(name);
    return kernel(SYS_fsetxattr, descriptor, name, list.data(), list.size(), 0);
  };
  long result = 0;
  if (posix_list_but_for_mode(own) != posix_list_but_for_mode(wanted)) {
    result = wanted.contains(posix_list_name)
                 ? set(posix_list_name)
                 : kernel(SYS_fremovexattr, descriptor, posix_list_name);
  }
  if (result == 0 && wanted.contains(nfs_list_name) &&
      (!own.contains(nfs_list_name) || own.at(nfs_list_name) != wanted.at(nfs_list_name))) {
    result = set(nfs_list_name);
  }
  return result == 0 ? Result<>() : path_error("keep the access list for", path);
}

} // namespace

void forgo_changes_of_mode() {
  modes_are_fixed = true;
}

bool may_change_modes() {
  return !modes_are_fixed;
}

Result<Attributes> read_attributes(int descriptor, const std::string& path) {
  return read_attributes_by(SYS_flistxattr, SYS_fgetxattr, descriptor, path);
}

// A sandbox gives attributes only through a descriptor, and a file that may not be read only by
// its path.
Result<Attributes> read_attributes_at(int start, const std::string& path) {
  const int file =
      SpareDescriptors::open_at(start, path.c_str(), O_RDONLY | O_NONBLOCK | O_NOFOLLOW);
  if (file >= 0) {
    Result<Attributes> attributes = read_attributes(file, path);
    SpareDescriptors::close(file);
    return attributes;
  }
  if (errno != EACCES) {
    return path_error("read the access list of", path);
  }
  const std::string whole = start == AT_FDCWD || path.starts_with('/')
                                ? path
                                : "/proc/thread-self/fd/" + std::to_string(start) + "/" + path;
  return read_attributes_by(SYS_llistxattr, SYS_lgetxattr, whole.c_str(), path);
}

bool has_access_list(const Attributes& attributes) {
  return attributes.contains(posix_list_name);
}

// The mode comes last. Until then it masks the list that the file got from its directory.
Result<> give_access_of(const raw::Facts& model, int descriptor, const std::string& path) {
  raw::Facts own;
  if (!raw::stat_at(descriptor, "", AT_EMPTY_PATH, own)) {
    return path_error("examine", path);
  }
  const Result<Attributes> inherited = read_attributes(descriptor, path);
  if (!inherited) {
    return inherited.error();
  }
  for (const auto& [name, value] : model.attributes) {
    if (!is_list_name(name)) {
      kernel(SYS_fsetxattr, descriptor, name.c_str(), value.data(), value.size(), 0);
    }
  }
  Result<> given = give_owner_of(model, own, descriptor, path);
  if (given) {
    given = give_lists_of(model.attributes, *inherited, descriptor, path);
  }
  // Setting a list sets the mode too, and on NFSv4 a change of mode would rewrite the list.
  if (given && (!raw::stat_at(descriptor, "", AT_EMPTY_PATH, own) ||
                (own.permissions != model.permissions &&
                 kernel(SYS_fchmod, descriptor, model.permissions) < 0))) {
    return path_error("keep the mode for", path);
  }
  return given;
}

} // namespace bulkhead::os
