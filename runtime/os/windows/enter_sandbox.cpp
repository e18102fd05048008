#include "os/sandbox.hpp"

namespace bulkhead::os {

std::vector<std::string> libraries_brought_by(std::span<const std::string>) {
  return {};
}

std::vector<std::string> implied_paths(const SandboxRules&) {
  return {};
}

Result<SandboxGaps> enter_sandbox(const SandboxRules&) {
  const std::string reason = "Windows has neither Landlock nor seccomp";
  return SandboxGaps{reason, reason, reason, reason};
}

} // namespace bulkhead::os
