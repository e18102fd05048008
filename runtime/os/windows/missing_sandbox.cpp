#include "os/sandbox.hpp"

namespace bulkhead::os {
namespace {

class MissingSandbox final : public Sandbox {
public:
  [[nodiscard]] std::vector<std::string> implied_paths() const override { return {}; }
  [[nodiscard]] const FilePolicy& files() const override { return files_; }
  [[nodiscard]] std::vector<std::string> warnings() const override { return {}; }
  [[nodiscard]] bool has_broker() const override { return false; }

  Result<SandboxGaps> enter() override {
    return SandboxGaps::everywhere("Windows has neither Landlock nor seccomp");
  }

private:
  FilePolicy files_;
};

} // namespace

std::vector<std::string> libraries_brought_by(std::span<const std::string>) {
  return {};
}

Result<std::unique_ptr<Sandbox>> Sandbox::prepare(SandboxRules, ReportDenial) {
  return std::unique_ptr<Sandbox>(std::make_unique<MissingSandbox>());
}

void retry_refused_opens() {}

} // namespace bulkhead::os
