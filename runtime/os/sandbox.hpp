// The kernel's part of a sandbox. docs/guides/sandbox.md says what each rule means.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"

namespace bulkhead::os {

struct Port {
  std::uint16_t number = 0;
  bool udp = false;

  // "443", "443/tcp" or "53/udp".
  static std::optional<Port> parse(std::string_view text);
  [[nodiscard]] std::string text() const { return std::to_string(number) + (udp ? "/udp" : ""); }
  bool operator==(const Port&) const = default;
};

// A path without links, `.` or `..`, as far as it exists. `steering` gets each directory in which
// someone could have changed where it leads: one that holds a link, or that a `..` comes back to.
std::string real_path(const std::string& path, std::vector<std::string>* steering = nullptr);

struct ResolvedPath {
  std::string path; // as it was written
  std::string real;
  std::vector<std::string> steering;

  static ResolvedPath of(const std::string& path) {
    ResolvedPath resolved{path, {}, {}};
    resolved.real = real_path(path, &resolved.steering);
    return resolved;
  }
};

// An absolute path with its last `..`, and all before it, resolved. So it no longer depends on a
// directory that it only passes through, such as a working directory that is later removed.
std::string without_parent_steps(const std::string& path);

// Whether `path` is one of `roots`, or below one. All are real paths.
bool is_within(std::span<const std::string> roots, std::string_view path);

// The real paths of these libraries, and of those that the loader would find for them by a run path
// or by LD_LIBRARY_PATH. None is loaded. There are at most 256, and on Windows none.
std::vector<std::string> libraries_brought_by(std::span<const std::string> libraries);

// Real paths. One that is missing, or has become a link, grants nothing.
struct FileRights {
  std::vector<std::string> read;
  std::vector<std::string> write;
};

// Runs `work` on a thread that shares the caller's descriptors, and to which the kernel refuses all
// other files. On a system that cannot do that, it just runs it.
Result<void> run_within(const FileRights& rights, const std::function<Result<void>()>& work);

struct SandboxRules {
  FileRights files;
  std::vector<std::string> libraries; // they, and those that they need, may be read

  // Real paths too. Of what the plugin has with no grant, `secrets` are left out.
  std::vector<std::string> implied;  // may be read
  std::vector<std::string> listable; // only the names in them may be read
  std::vector<std::string> secrets;

  std::vector<Port> connect_ports;
  std::vector<Port> listen_ports;
  std::vector<std::string> connect_paths;
  std::vector<std::string> listen_paths;
  bool spawn = false;
};

// For each kind of rule, why the system cannot enforce it. Empty where it does.
struct SandboxGaps {
  std::string files;
  std::string network;
  std::string spawn;
  std::string processes;
};

// The real paths that these rules let a process read with no grant.
std::vector<std::string> implied_paths(const SandboxRules& rules);

// Confines this process, which has one thread, for good and as far as the system can.
Result<SandboxGaps> enter_sandbox(const SandboxRules& rules);

} // namespace bulkhead::os
