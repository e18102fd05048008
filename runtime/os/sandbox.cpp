// What sandbox.hpp and denials.hpp have that is the same on every system.
#include "os/sandbox.hpp"

#include <uv.h>

#include <array>
#include <cerrno>

#include "os/denials.hpp"

namespace bulkhead::os {
namespace {

DenialObserver denial_observer = nullptr;

} // namespace

std::string system_temporary_directory() {
  std::array<char, 4096> path{};
  std::size_t size = path.size();
  return uv_os_tmpdir(path.data(), &size) == 0 ? std::string(path.data(), size) : "/tmp";
}

std::string without_parent_steps(const std::string& path) {
  const std::size_t step = (path + "/").rfind("/../");
  if (step == std::string::npos) {
    return path;
  }
  const std::string start = real_path(path.substr(0, step + 3));
  const std::string rest = path.substr(step + 3);
  return start.ends_with('/') && !rest.empty() ? start + rest.substr(1) : start + rest;
}

void observe_denials(DenialObserver observer) {
  denial_observer = observer;
}

void note_denial(PathAccess access, std::string_view subject, int directory) {
  const int code = errno;
  if (denial_observer != nullptr && (code == EACCES || code == EPERM)) {
    const bool from_directory = directory >= 0 && !subject.starts_with('/');
    std::string whole = from_directory ? "/proc/self/fd/" + std::to_string(directory) + "/" : "";
    denial_observer(access, whole.append(subject));
    errno = code;
  }
}

} // namespace bulkhead::os
