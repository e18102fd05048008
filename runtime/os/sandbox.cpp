// What sandbox.hpp and denials.hpp have that is the same on every system.
#include "os/sandbox.hpp"

#include <algorithm>
#include <cerrno>
#include <charconv>

#include "os/denials.hpp"

namespace bulkhead::os {
namespace {

DenialObserver denial_observer = nullptr;

} // namespace

std::optional<Port> Port::parse(std::string_view text) {
  Port port;
  const auto [rest, failure] = std::from_chars(text.data(), text.data() + text.size(), port.number);
  const std::string_view protocol = text.substr(rest - text.data());
  port.udp = protocol == "/udp";
  const bool known = protocol.empty() || protocol == "/tcp" || port.udp;
  return failure == std::errc() && known ? std::optional(port) : std::nullopt;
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

bool is_within(std::span<const std::string> roots, std::string_view path) {
  return std::ranges::any_of(roots, [path](const std::string& root) {
    return path.starts_with(root) &&
           (path.size() == root.size() || root.ends_with('/') || path[root.size()] == '/');
  });
}

void observe_denials(DenialObserver observer) {
  denial_observer = observer;
}

void note_denial(Access access, std::string_view subject, int directory) {
  const int code = errno;
  if (denial_observer != nullptr && (code == EACCES || code == EPERM)) {
    const bool from_directory = directory >= 0 && !subject.starts_with('/');
    std::string whole = from_directory ? "/proc/self/fd/" + std::to_string(directory) + "/" : "";
    denial_observer(access, whole.append(subject));
    errno = code;
  }
}

} // namespace bulkhead::os
