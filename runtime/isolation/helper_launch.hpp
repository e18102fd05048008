// What a helper has to know before it starts a thread, and so before it reads a message: its limits
// on CPU and memory, and the kernel's part of its sandbox. It gets them as arguments, which `ps`
// shows.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "os/helper.hpp"

namespace bulkhead {

class Plugin;
struct SandboxGrants;

struct HelperLaunch {
  os::TreeLimits limits;

  // Empty, or the path of a copy of the plugin's code to load, and that of the original.
  std::vector<std::string> code_copy;

  bool sandboxed = false;
  bool best_effort = false;
  bool spawn = false;
  bool runs_program = false; // which is among `libraries`
  bool explain = false;
  bool dry_run = false;
  std::string home;
  std::string data_directory;
  std::string system_temporary; // where its TMPDIR is made, if not in the home
  std::vector<std::string> kept_variables;

  // As in SandboxGrants, with the home filled in. The data directory is among `write`.
  std::vector<std::string> read;
  std::vector<std::string> write;
  std::vector<std::string> connect;
  std::vector<std::string> listen;
  std::vector<std::string> modules;
  std::vector<std::string> libraries;
  std::vector<std::string> secrets; // real paths, which nothing that is only implied may reach

  // The helper in Python adds its `sys.path`: the interpreter's own directories, and any others.
  std::vector<std::string> python_libraries;
  std::vector<std::string> python_projects;

  static HelperLaunch of(const Plugin& plugin);
  static HelperLaunch of(const SandboxGrants& grants, const std::string& home);
  static HelperLaunch from_arguments(std::span<char* const> arguments);
  [[nodiscard]] std::vector<std::string> arguments() const;
};

} // namespace bulkhead
