#include "sandbox/file_policy.hpp"

#include <algorithm>

namespace bulkhead {

namespace {

// No `ioctl` of a terminal is allowed, and a process has another id at its next start.
bool is_beyond_grants(std::string_view path) {
  const bool is_of_process = path.starts_with("/proc/") && path.find_first_of("0123456789") == 6;
  return is_of_process || path == "/dev/ptmx" || path == "/dev/tty" ||
         path.starts_with("/dev/pts/");
}

} // namespace

bool is_within(std::span<const std::string> roots, std::string_view path) {
  return std::ranges::any_of(roots, [path](const std::string& root) {
    return path.starts_with(root) &&
           (path.size() == root.size() || root.ends_with('/') || path[root.size()] == '/');
  });
}

std::optional<Denial> FilePolicy::judge(PathAccess access, const std::string& path) const {
  const std::string directory = path.substr(0, std::max<std::size_t>(path.rfind('/'), 1));
  const auto unless = [&path](bool allowed, Denial denial) {
    if (is_beyond_grants(path)) {
      denial.key = denial.item = "";
    }
    return allowed ? std::nullopt : std::optional(std::move(denial));
  };
  const bool may_read = is_within(readable, path) || is_within(writable, path);
  switch (access) {
  case PathAccess::read: return unless(may_read, {"read " + path, "read", path});
  case PathAccess::list:
    return unless(may_read || is_within(listable, path), {"read " + path, "read", path});
  case PathAccess::write:
    return unless(is_within(writable, path), {"write " + path, "write", path});
  case PathAccess::change:
    return unless(is_within(writable, path),
                  {"change the mode, owner or times of " + path, "write", path});
  case PathAccess::write_beside:
    return unless(is_within(writable, directory), {"write in " + directory, "write", directory});
  case PathAccess::make_directory:
    return unless(is_within(writable, directory),
                  {"make the directory " + path, "write", path + "/"});
  case PathAccess::connect:
    return unless(is_within(connectable, path) || is_within(listenable, path),
                  {"connect to " + path, "connect", path});
  case PathAccess::listen:
    return unless(is_within(listenable, directory),
                  {"listen at " + path, "listen", directory == "/" ? directory : directory + "/"});
  case PathAccess::spawn: break;
  }
  return spawn ? unless(may_read, {"run " + path, "read", path}) : Denial{"run " + path, "spawn"};
}

} // namespace bulkhead
