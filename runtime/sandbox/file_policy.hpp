// Says what a sandbox allows at a path, and which grant is missing where it does not. All paths
// here are real ones: absolute, and without links, `.` or `..`.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sandbox/denial.hpp"

namespace bulkhead {

// Whether `path` is one of `roots`, or below one.
bool is_within(std::span<const std::string> roots, std::string_view path);

enum class PathAccess {
  read,
  list,
  write,        // to a file that exists
  change,       // its mode, owner or times
  write_beside, // to make, remove or rename a file, which changes its directory
  make_directory,
  connect,
  listen,
  spawn,
};

struct FilePolicy {
  std::vector<std::string> readable;
  std::vector<std::string> listable;
  std::vector<std::string> writable; // and so readable
  std::vector<std::string> connectable;
  std::vector<std::string> listenable; // and so connectable
  bool spawn = false;

  // Nothing if it is allowed.
  [[nodiscard]] std::optional<Denial> judge(PathAccess access, const std::string& path) const;
};

} // namespace bulkhead
