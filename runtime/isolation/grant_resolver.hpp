// Turns what a sandbox is launched with into the kernel's rules. It asks the disk, which may be
// slow, so the process that is to be confined does it for itself.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "config/protected_places.hpp"
#include "isolation/helper_launch.hpp"
#include "os/sandbox.hpp"

namespace bulkhead {

class GrantResolver {
public:
  // Told of a grant that gives nothing.
  using Warn = std::function<void(const std::string& message)>;

  // It makes the directories that are granted and missing. Throws if a grant would reach further
  // than it says.
  GrantResolver(const HelperLaunch& launch, Warn warn);

  [[nodiscard]] const os::SandboxRules& rules() const { return rules_; }

  // Those of files.
  [[nodiscard]] const std::vector<ResolvedGrant>& grants() const { return grants_; }

  // For lock::Confinement::files.
  [[nodiscard]] Value single_files() const;

private:
  void add(std::vector<std::string>& list, const std::string& path, bool is_writable);
  void add_listening();
  void add_connecting();
  void add_sockets(std::vector<std::string>& list, const std::string& path, bool is_writable);
  void choose_own_directories();
  void add_modules(const std::string& directory);
  void check_links(const os::ResolvedPath& granted) const;
  void prepare(const ResolvedGrant& grant) const;

  const HelperLaunch& launch_;
  Warn warn_;
  os::SandboxRules rules_;
  std::vector<ResolvedGrant> grants_;
};

// Whether the plugin can change where a path leads.
bool is_steerable(const os::FileRights& files, const os::ResolvedPath& path);

// For each kind of rule, whether it is in force.
Value describe_enforcement(const os::SandboxGaps& gaps);

// Empty if all are, and no grant is withheld.
std::string describe_gaps(const os::SandboxGaps& gaps);

} // namespace bulkhead
