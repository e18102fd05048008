// A sandbox from its preparation to its end. It is prepared before the warden forks, so that both
// processes have the same rules. Then they agree on a broker, over a socket pair:
//
// 1. The warden tries whether it can read the plugin's memory and fetch its descriptors, and says
// so.
// 2. The plugin's process installs its filter, and sends the warden the descriptor to listen on.
// 3. The warden has added its part of the Landlock rules meanwhile, and says so.
#pragma once

#include <optional>

#include "os/posix/broker/broker.hpp"
#include "os/posix/sandbox/system_paths.hpp"
#include "os/posix/sandbox/temporary_directory.hpp"

namespace bulkhead::os {

class LinuxSandbox final : public Sandbox {
public:
  LinuxSandbox(SandboxRules rules, ReportDenial report);

  [[nodiscard]] std::vector<std::string> implied_paths() const override;
  [[nodiscard]] const FilePolicy& files() const override { return files_; }
  [[nodiscard]] std::vector<std::string> warnings() const override { return warnings_; }
  Result<SandboxGaps> enter() override;
  [[nodiscard]] bool has_broker() const override { return calls_.has_broker(); }

  // For a template, which confines each of its instances further.
  [[nodiscard]] const SandboxRules& rules() const { return rules_; }
  [[nodiscard]] const std::string& temporary_directory() const { return temporary_.path; }

  // In the warden: at once after the fork, and when all processes of the plugin have ended.
  void serve(pid_t plugin_process, int channel);
  void clean_up() const;

private:
  Result<void> enter_with_broker(BrokerReach reach);
  void run_broker(BrokerReach reach, pid_t plugin_process, int channel);
  void set_environment() const;
  [[nodiscard]] std::string own_home() const;

  SandboxRules rules_;
  ReportDenial report_;
  std::vector<std::string> warnings_;
  PrivateDirectory temporary_;
  std::vector<ImpliedPath> implied_;
  FilePolicy files_;
  AllowedCalls calls_;
  std::unique_ptr<landlock::Ruleset> ruleset_; // both processes add to it; null without Landlock

  Descriptor wardens_end_;
  Descriptor plugins_end_;

  std::vector<Descriptor> pinned_; // in the warden
  std::optional<broker::Broker> broker_;
};

} // namespace bulkhead::os
