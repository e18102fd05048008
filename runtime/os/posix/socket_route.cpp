#include "os/posix/socket_route.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <filesystem>

#include "os/error.hpp"

namespace bulkhead::os {
namespace {

constexpr int most_links_on_route = 40;

// A link is opened itself. After a failure, errno has the cause.
ThreadDescriptor open_route_step(int directory, const std::string& name, struct stat& status) {
  ThreadDescriptor step(
      kernel(SYS_openat, directory, name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
  return step && ::fstat(step.get(), &status) == 0 ? std::move(step) : ThreadDescriptor();
}

} // namespace

Result<SocketRoute> SocketRoute::walk(const std::string& path) {
  SocketRoute route(path);
  std::error_code failure;
  std::string rest = std::filesystem::absolute(path, failure).string();
  if (failure) {
    return system_error(failure.value(), "cannot connect to " + path);
  }
  uid_t owner = 0; // of `end_`
  for (int links = 0; !rest.empty();) {
    const std::string name = rest.starts_with('/') ? "/" : rest.substr(0, rest.find('/'));
    rest.erase(0, rest.find_first_not_of('/', name.size()));
    struct stat status {};
    ThreadDescriptor next = open_route_step(route.end_.get(), name, status);
    if (!next) {
      return system_error(errno, "cannot connect to " + path);
    }
    route.is_all_roots_ = route.is_all_roots_ && status.st_uid == 0;
    // The owner of a directory can move anybody's link about in it, and add names to a file.
    if (S_ISLNK(status.st_mode) || (S_ISSOCK(status.st_mode) && status.st_nlink > 1)) {
      route.link_makers_.insert({owner, status.st_uid});
    }
    if (!S_ISLNK(status.st_mode)) {
      route.end_ = std::move(next);
      route.directory_owner_ = std::exchange(owner, status.st_uid);
      continue;
    }
    std::array<char, PATH_MAX> target{};
    const ssize_t size = ::readlinkat(next.get(), "", target.data(), target.size());
    if (size <= 0 || ++links > most_links_on_route) {
      return system_error(size < 0 ? errno : ELOOP, "cannot connect to " + path);
    }
    rest.insert(0, std::string(target.data(), size) + (rest.empty() ? "" : "/"));
  }
  route.link_makers_.erase(0);
  return route;
}

// Root's own paths need no /proc.
std::string SocketRoute::pinned_path() const {
  return is_all_roots_ ? path_ : "/proc/thread-self/fd/" + std::to_string(end_.get());
}

bool SocketRoute::may_lead_to(uid_t listener) const {
  return (listener == 0 || listener == directory_owner_) &&
         std::ranges::all_of(link_makers_, [&](uid_t maker) { return maker == listener; });
}

} // namespace bulkhead::os
