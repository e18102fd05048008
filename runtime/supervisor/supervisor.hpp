// Brings every plugin to where the config, the plan and its neighbours say that it should be.
//
// Whatever changes puts the plugins concerned up for review. A review looks at one plugin and its
// direct neighbours, asks rules.hpp, and gives at most one order. So the cost of a boot is
// proportional to the edges of its graph.
//
// The plan does not wait for a library that is slow to load. It is made from the manifests that are
// known, and again when the rest have come. Only the plugins that those may affect wait for them.
#pragma once

#include <array>
#include <deque>
#include <unordered_map>

#include "supervisor/placement/placement.hpp"
#include "supervisor/plan/claim_store.hpp"
#include "supervisor/plan/plan.hpp"

namespace bulkhead {

class Supervisor final : Task {
public:
  class Observer {
  public:
    // After each round of reviews.
    virtual void plugins_changed() = 0;
    virtual void required_plugin_failed() = 0;

  protected:
    ~Observer() = default;
  };

  Supervisor(const PluginParts& parts, const Catalog& catalog, Isolator& isolator,
             Observer& observer, bool safe_mode)
      : parts_(parts), placement_(catalog, isolator), observer_(observer), safe_mode_(safe_mode) {}

  // ---- Before the first `apply` ----

  // A service of the host's own, which the plan counts on.
  Result<void> add_host_service(const Provided& service, Party& host, void* self);

  void use_home(const std::string& home) {
    placement_.use_home(home);
    claim_store_.use_home(home);
  }

  // Plugins are loaded and planned, but none is started.
  void make_dry_run() { dry_run_ = true; }
  [[nodiscard]] bool is_dry_run() const { return dry_run_; }

  // ---- Changes ----

  // Starts, stops and restarts whatever differs from the present config.
  void apply(std::vector<PluginConfig> configs);

  // What `apply` would take to bring back the present entries.
  [[nodiscard]] std::vector<PluginConfig> present_entries() const;

  // Whether every plugin that the config requires could be planned for, as far as can be known
  // without running anything.
  [[nodiscard]] Result<void> check_required(const std::vector<PluginConfig>& configs) const;

  Result<void> set_disabled(std::string_view id, bool disabled);
  Result<void> restart(std::string_view id);

  // If it is accepted, `done` runs once, later.
  Result<void> upgrade(std::string_view id, std::function<void(Result<void>)> done);

  // Stops all, dependents first.
  void shut_down();

  // For a runtime that cannot shut down in order.
  void kill_helpers() noexcept;

  // ---- For its plugins ----

  void review(PluginNode& plugin);
  void load_ended(const PluginNode& plugin);

  // A call waits for it.
  void demand(PluginNode& plugin);

  // It has `isolation: auto`, and has done `what`.
  void move_to_helper(PluginNode& plugin, std::string_view what);

  // ---- State ----

  // In the order of the config, and in an order in which they can start.
  [[nodiscard]] const std::vector<PluginNode*>& plugins() const { return plugins_; }
  [[nodiscard]] const std::vector<PluginNode*>& start_order() const { return order_; }

  [[nodiscard]] const std::vector<Provided>& host_services() const { return host_services_; }

  [[nodiscard]] bool any(Condition condition) const {
    return totals_[static_cast<std::size_t>(condition)] != 0;
  }
  [[nodiscard]] bool any_stuck() const;

  // The descriptors that are set aside for helpers.
  [[nodiscard]] std::uint32_t helper_reserve() const { return placement_.helper_quota().reserve(); }

  // No plugin is on its way from one stage to another.
  [[nodiscard]] bool idle() const {
    return !any(Condition::busy) && reviews_.empty() && planned_ && plan_is_complete_;
  }
  [[nodiscard]] bool settled() const { return idle() && !any(Condition::unsettled); }

private:
  void run() override;
  void run_reviews();
  void replan();
  void retire_removed();
  void adopt_plan(PluginNode& plugin, Planned& planned);
  void welcome(PluginNode& plugin);
  void decide_probation(PluginNode& plugin) const;
  void review_all();
  [[nodiscard]] std::vector<Candidate> present_candidates() const;
  [[nodiscard]] Result<void> check_new_manifest(const PluginNode& plugin,
                                                const Manifest& manifest) const;

  [[nodiscard]] Situation situation_of(const PluginNode& plugin) const;
  [[nodiscard]] bool may_read_manifest() const;
  bool give_order(PluginNode& plugin);
  void load(PluginNode& plugin);
  void apply_pending_changes(PluginNode& plugin);
  void reassess(PluginNode& plugin);
  [[nodiscard]] bool plan_has_old_settings() const;
  void count_as_live(PluginNode& plugin, int change);
  [[nodiscard]] Result<PluginNode*> find(std::string_view id) const;

  const PluginParts& parts_;
  Placement placement_;
  ClaimStore claim_store_;
  Observer& observer_;
  const bool safe_mode_;
  bool dry_run_ = false;
  std::vector<Provided> host_services_;
  RunQueue queue_ = parts_.shared.loop.make_queue(no_sender);
  std::unordered_map<std::string_view, std::unique_ptr<PluginNode>> by_id_;

  // The last few that were removed. A plugin's thread that logs a moment too late finds its
  // context.
  std::deque<std::unique_ptr<PluginNode>> retired_;

  std::vector<PluginNode*> plugins_;
  std::vector<PluginNode*> order_;
  std::vector<PluginNode*> reconfigured_; // those with `next_settings`, as of the last plan
  List<PluginNode> reviews_;
  List<PluginNode, ManifestReader> waiting_readers_;
  bool planned_ = true;          // nothing has changed since the last plan
  bool plan_is_complete_ = true; // and that plan knew every manifest
  bool shutting_down_ = false;
  std::array<std::int64_t, condition_count> totals_{};
};

} // namespace bulkhead
