// A plugin as a node of the supervisor's graph: its edges, what the plan and the host say of it,
// and what the supervisor has last concluded from those.
#pragma once

#include <atomic>

#include "supervisor/change/upgrade.hpp"
#include "supervisor/life/plugin.hpp"
#include "supervisor/plan/candidate.hpp"
#include "supervisor/rules.hpp"

namespace bulkhead {

class Supervisor;

// Whether a plugin is part of the running config.
enum class Membership : std::uint8_t { listed, left_out_by_safe_mode, removed };

// For which manifests of other plugins, if they are still being read, a plugin's start must wait.
// The less is new about the plugin, the less can those manifests mean to it.
enum class WaitsFor : std::uint8_t {
  any_manifest,   // it is new: another may provide the same service, and come first
  optional_needs, // its settings are new: one may provide a service that it can use
  required_needs  // it only restarts: one may provide a service that it cannot do without
};

struct ManifestReader; // a tag, for the list of those that wait to read theirs

class PluginNode final : public Plugin, public Link<PluginNode>, public Link<ManifestReader> {
public:
  PluginNode(Supervisor& supervisor, const PluginParts& parts, PluginConfig config)
      : Plugin(parts, std::move(config)), supervisor_(supervisor) {}

  struct Dependency {
    PluginNode* other;
    bool optional;
  };

  // ---- From the plan ----

  std::vector<Dependency> needs;
  std::vector<Dependency> dependents;
  std::vector<std::vector<PluginNode*>> alternatives; // as in Planned
  bool required = false;                              // itself, or through a plugin that needs it
  std::optional<Cause> plan_error;
  std::vector<ServiceClaim> claims; // they outlast its manifest

  // In safe mode, until a plan has shown that it is required: only a helper may load its library.
  bool is_on_probation = false;

  WaitsFor waits_for = WaitsFor::any_manifest;
  bool awaits_manifests = true;
  HelperGrant helper_grant = HelperGrant::undecided; // if it is isolated

  // ---- From the host ----

  Membership membership = Membership::listed;
  bool restart_requested = false;
  std::unique_ptr<PluginSettings> next_settings; // they apply once the instance has stopped

  std::unique_ptr<Upgrade> upgrade;

  [[nodiscard]] Wish wish() const;
  [[nodiscard]] bool off() const { return wish() == Wish::off; }

  // ---- From its callers ----

  enum class Demand : std::uint8_t { none, starting, met };
  Demand demand = Demand::none;
  [[nodiscard]] bool awaits_demand() const {
    return is_on_probation || (policy.starts_on_demand && demand == Demand::none);
  }

  // ---- From its placement ----

  // It crashed an earlier boot, so it runs in a helper although the config does not say so.
  bool quarantined = false;

  // With `isolation: auto`, what it did that moved it to a helper. Empty if nothing has.
  std::string moved_because;

  [[nodiscard]] bool isolated() const {
    return settings().isolated || quarantined ||
           (settings().isolates_on_evidence && !moved_because.empty());
  }

  // Its present module gives the manifest, and starts no instance.
  bool only_reads_manifest = false;

  // Whether a load would be for its manifest alone.
  [[nodiscard]] bool needs_only_manifest() const {
    return is_on_probation || (isolated() && awaits_demand());
  }

  // Whether the plan has to set descriptors aside for its helper.
  [[nodiscard]] bool needs_helper() const { return isolated() && !awaits_demand(); }

  // ---- From the supervisor ----

  [[nodiscard]] Availability availability() const { return assessment_.availability; }
  [[nodiscard]] ReportedState state() const { return assessment_.state; }

  // The same for the watchdog's thread, which may keep it after the plugin has been freed.
  using SharedState = std::shared_ptr<std::atomic<ReportedState>>;
  const SharedState shared_state = std::make_shared<std::atomic<ReportedState>>();

  // Why it is failed, degraded, or between two attempts.
  [[nodiscard]] std::optional<Cause> explain() const;

private:
  friend class Supervisor;

  void changed(Stage before) override;
  void was_named(std::string_view what) override;
  [[nodiscard]] std::uint32_t patience_ms() const override {
    return is_moving_ ? policy.stop_timeout_ms : grace_ms();
  }
  void about_to_fail() override { set_holding(hold() != Hold::none); }
  bool falls_back() override { return upgrade && upgrade->falls_back(); }

  [[nodiscard]] Hold hold() const;
  void set_holding(bool holding);

  Supervisor& supervisor_;
  Assessment assessment_;
  bool is_moving_ = false; // from the host to a helper

  std::uint32_t live_dependents_ = 0;
  std::uint32_t live_optional_dependents_ = 0;
};

} // namespace bulkhead
