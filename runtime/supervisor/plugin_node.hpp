// A plugin as a node of the supervisor's graph: its edges, what the plan and the host say of it,
// and what the supervisor has last concluded from those.
#pragma once

#include <atomic>
#include <list>

#include "supervisor/change/replacement.hpp"
#include "supervisor/life/idle_watch.hpp"
#include "supervisor/life/plugin.hpp"
#include "supervisor/life/setbacks.hpp"
#include "supervisor/manifest/manifest_source.hpp"
#include "supervisor/placement/placement.hpp"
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

class PluginNode final : public Plugin, public Link<PluginNode> {
public:
  PluginNode(Supervisor& supervisor, const PluginParts& parts, PluginConfig&& config)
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
  Rare<Cause> plan_error;
  std::vector<ServiceClaim> claims; // they outlast its manifest

  // ---- From the host ----

  Membership membership = Membership::listed;
  std::unique_ptr<PluginSettings> next_settings; // they apply once the instance has stopped

  [[nodiscard]] Wish wish() const;
  [[nodiscard]] bool off() const { return wish() == Wish::off; }

  // Those of its entry. An upgrade may be trying out others.
  [[nodiscard]] const PluginSettings& entry_settings() const;

  // ---- Its changes ----

  std::vector<Change*> changes; // those that wait for it to come to rest
  std::unique_ptr<Setbacks> setbacks;

  [[nodiscard]] Setback setback() const { return setbacks ? setbacks->latest() : Setback::none; }

  // ---- Its code ----

  Placement placement;

  // From an upgrade that has not succeeded. It runs in place of the file at the entry's path,
  // unless `tries_its_file`, which holds for an attempt that the host has asked for.
  std::shared_ptr<KeptCode> kept_code;
  bool tries_its_file = false;

  [[nodiscard]] bool runs_kept_code() const;

  // Tells those who have read its description.
  void announce_description();

  // Whether the plan has to set descriptors aside for its helper.
  [[nodiscard]] bool needs_helper() const { return placement.is_in_helper() && !awaits_demand(); }

  // ---- From the supervisor ----

  [[nodiscard]] Availability availability() const { return assessment_.availability; }
  [[nodiscard]] ReportedState state() const { return assessment_.state; }

  // The same for the watchdog's thread, which may keep it after the plugin has been freed.
  using SharedState = std::shared_ptr<std::atomic<ReportedState>>;
  [[nodiscard]] SharedState share_state();

  // Why it is failed, degraded, between two attempts, or on code that is not at its path.
  [[nodiscard]] std::optional<Cause> explain() const;

private:
  friend class Supervisor;

  // For one that starts on demand. It is `ending` while it stops for its `idle_timeout`.
  enum class Demand : std::uint8_t { none, starting, met, ending };

  // What the last plan has made of it. While that holds, it can restart without a new plan.
  struct AsPlanned {
    std::uint32_t manifest_edition = 0;
    bool has_reserve = false;
    bool awaits_manifests = true;
    HelperGrant helper = HelperGrant::undecided; // if it needs one
    std::uint64_t digest = 0;                    // of all that may start or stop it
  };

  void changed(Stage before) override;
  void description_changed() override;
  void harm_detected(std::string_view what) override;
  void teardown_began() override;
  void about_to_fail() override { set_holding(hold() != Hold::none); }
  AfterFailure after_failure() override;
  void will_restart(std::uint32_t delay_ms, std::uint32_t time_left_ms) override;

  [[nodiscard]] bool awaits_demand() const {
    return is_on_probation_ || (policy.starts_on_demand && demand_ == Demand::none);
  }

  // The one that has begun, or null.
  [[nodiscard]] Replacement* replacement();
  [[nodiscard]] const Replacement* replacement() const;

  [[nodiscard]] std::optional<Cause> explain_kept_code() const;
  Setbacks& note_setback();
  [[nodiscard]] Hold hold() const;
  void set_holding(bool holding);

  Supervisor& supervisor_;
  Assessment assessment_;
  SharedState shared_state_; // null until it is asked for
  AsPlanned planned_;
  WaitsFor waits_for_ = WaitsFor::any_manifest;
  Demand demand_ = Demand::none;
  bool starts_anew_ = false; // once it has stopped, and whatever has failed before

  // In safe mode, until a plan has shown that it is required: only a helper may load its library.
  bool is_on_probation_ = false;

  std::unique_ptr<IdleWatch> idle_watch_;
  std::unique_ptr<StartQueue::Turn> turn_;
  std::unique_ptr<ManifestSource::Query> manifest_query_;
  std::list<Replacement> replacements_; // in the order of their turns

  std::uint32_t live_dependents_ = 0;
  std::uint32_t live_optional_dependents_ = 0;
};

} // namespace bulkhead
