// The system's part of a sandbox. docs/guides/sandbox.md says what each rule means.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/pinned.hpp"
#include "base/result.hpp"
#include "sandbox/file_policy.hpp"
#include "sandbox/network_grant.hpp"

namespace bulkhead::os {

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

// What TMPDIR says, or else /tmp.
std::string system_temporary_directory();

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

  std::vector<NetworkGrant> connect;
  std::vector<Port> listen_ports;
  std::vector<std::string> connect_paths;
  std::vector<std::string> listen_paths;
  bool spawn = false;
  bool runs_program = false; // the helper may have one child, which may not have any
  bool explain = false;
  std::uint32_t forks = 0; // for a template: how many instances it may have

  std::string hosts_home;       // may be empty
  std::string own_home;         // its HOME; if empty, that is its TMPDIR
  std::string temporary_prefix; // how the real path of its TMPDIR is to begin

  // Those of HOME and TMPDIR that it is to have as they are.
  std::vector<std::string> kept_variables;

  [[nodiscard]] bool may_execute() const { return spawn || runs_program; }
};

// For each kind of rule, why the system cannot enforce it. Empty where it does.
struct SandboxGaps {
  std::string files{};
  std::string network{};
  std::string spawn{};
  std::string processes{};
  std::string env{};
  std::string services{};
  std::string topics{};

  // Why some grants give nothing, since the system could only give more than they say.
  std::string withheld{};

  static SandboxGaps everywhere(const std::string& reason) {
    return {reason, reason, reason, reason, reason, reason, reason};
  }
};

// It is prepared while the process has one thread. Then the process gets a warden, and enters it.
class Sandbox : Pinned {
public:
  // The process gives up root's powers here. `report` runs in the warden, on any thread.
  static Result<std::unique_ptr<Sandbox>> prepare(SandboxRules rules, ReportDenial report);

  virtual ~Sandbox() = default;

  // The real paths that the process may read with no grant.
  [[nodiscard]] virtual std::vector<std::string> implied_paths() const = 0;

  [[nodiscard]] virtual const FilePolicy& files() const = 0;

  // What the plugin will have to do without.
  [[nodiscard]] virtual std::vector<std::string> warnings() const = 0;

  // Confines this process for good, and as far as the system can.
  virtual Result<SandboxGaps> enter() = 0;

  // After `enter`: whether the warden reports denials of sockets and processes.
  [[nodiscard]] virtual bool has_broker() const = 0;
};

// Has the code that is loaded in this process ask the broker for files that the kernel refuses it.
void retry_refused_opens();

} // namespace bulkhead::os
