// Brings every plugin to where the config, the plan and its neighbours say that it should be.
//
// Whatever changes puts the plugins concerned up for review. A review looks at one plugin and its
// direct neighbours, asks rules.hpp, and gives at most one order. So the cost of a boot is
// proportional to the edges of its graph, and a restart costs the same in a graph of any size.
//
// The plan does not wait for a library that is slow to load. It is made from the manifests that are
// known, and again when the rest have come. Only the plugins that those may affect wait for them.
//
// supervisor.cpp has the reviews, graph.cpp the plans, and requests.cpp what a host asks for.
#pragma once

#include <array>
#include <deque>
#include <map>
#include <unordered_map>

#include "supervisor/placement/placer.hpp"
#include "supervisor/plan/claim_store.hpp"
#include "supervisor/plan/plan.hpp"
#include "supervisor/plugin_node.hpp"

namespace bulkhead {

class Supervisor final : Task {
public:
  class Observer {
  public:
    // After each batch of reviews, and before the changes that it has finished are told.
    virtual void plugins_changed() = 0;

    // It has failed for good, and no change could fall back.
    virtual void required_plugin_failed() = 0;

  protected:
    ~Observer() = default;
  };

  Supervisor(const PluginParts& parts, const Catalog& catalog, Isolator& isolator,
             Observer& observer, bool safe_mode);

  // ---- Before the first `apply` ----

  // A service of the host's own, which the plan counts on.
  Result<void> add_host_service(const Provided& service, Party& host, void* self);

  void use_home(const std::string& home) {
    placer_.use_home(home);
    manifests_.use_home(home);
    claim_store_.use_home(home);
  }

  // Manifests are read and the plan is made, but no plugin is loaded.
  void make_dry_run() { dry_run_ = true; }
  [[nodiscard]] bool is_dry_run() const { return dry_run_; }

  // ---- Changes. If one is accepted, its `done` runs once, later. ----

  // As parts of `change`: starts, stops and restarts whatever differs from the present entries; and
  // restarts one plugin.
  void apply(std::vector<PluginConfig> configs, Change& change);
  void start_anew(PluginNode& plugin, Change& change);

  // `kind` is restart, enable or disable. `done` may be null.
  Result<void> request(ChangeKind kind, std::string_view id, Change::Done done);

  // Without `entry` the present one stays.
  Result<void> upgrade(std::string_view id, std::optional<PluginConfig> entry, Change::Done done);

  // Stops all, dependents first.
  void shut_down();

  // For a runtime that cannot shut down in order.
  void kill_helpers() noexcept;

  [[nodiscard]] Changes& changes() { return changes_; }
  [[nodiscard]] const Changes& changes() const { return changes_; }

  // ---- Before a reload ----

  // What `apply` would take to bring back the present entries.
  [[nodiscard]] std::vector<PluginConfig> present_entries() const;

  // Disables those that an operator has disabled, unless their entries have changed.
  void keep_disabled(std::vector<PluginConfig>& configs) const;

  // Whether every plugin that the config requires could be planned for, as far as can be known
  // without running anything.
  [[nodiscard]] Result<void> check_required(const std::vector<PluginConfig>& configs) const;

  // ---- For its plugins and their replacements ----

  void review(PluginNode& plugin);

  // Its load has ended, with or without a manifest.
  void manifest_arrived(PluginNode& plugin);

  // A call waits for it.
  void demand(PluginNode& plugin);

  // It has `isolation: auto`, and has done `what`.
  void move_to_helper(PluginNode& plugin, std::string_view what);

  // With this entry and manifest in place of its own, every plugin that can run now must still be
  // able to.
  [[nodiscard]] Result<void> check_fit(const PluginNode& plugin,
                                       const std::optional<PluginConfig>& entry,
                                       const Manifest& manifest) const;

  // Between two instances. It keeps its place in a helper.
  void swap_settings(PluginNode& plugin, const PluginSettings& settings, SharedManifest manifest);
  void set_policy(PluginNode& plugin, PluginPolicy policy);

  [[nodiscard]] ManifestSource& manifests() { return manifests_; }
  [[nodiscard]] Quota& helper_quota() const { return isolator_.helper_quota(); }

  // ---- State ----

  // In the order of the config, and in an order in which they can start.
  [[nodiscard]] const std::vector<PluginNode*>& plugins() const { return plugins_; }
  [[nodiscard]] const std::vector<PluginNode*>& start_order() const { return order_; }

  [[nodiscard]] Result<PluginNode*> find(std::string_view id) const;

  // For a call that has found no provider: "the plugin a is disabled", or empty if nothing is
  // known.
  [[nodiscard]] std::string explain_absence(std::string_view address);

  [[nodiscard]] const std::vector<Provided>& host_services() const { return host_services_; }

  [[nodiscard]] bool any(Condition condition) const {
    return totals_[static_cast<std::size_t>(condition)] != 0;
  }
  [[nodiscard]] bool any_stuck() const;

  // A round ends when the reviews that were due have been done, and those that followed from them.
  // So a failure has its change by the end of the round in which it happens.
  [[nodiscard]] std::uint64_t round() const { return round_; }
  [[nodiscard]] bool has_ended_round(std::uint64_t round) const {
    return round_ != round || reviews_.empty();
  }

  // After `shut_down`: no plugin, helper or change is left, but for those that are stuck.
  [[nodiscard]] bool has_stopped() const {
    return !any(Condition::busy) && reviews_.empty() && changes_.empty() && !manifests_.is_busy();
  }

private:
  // ---- Reviews ----

  void run() override;
  void run_reviews();
  void review_all();
  void review_result_of_order(PluginNode& plugin);
  void advance_replacement(PluginNode& plugin);
  [[nodiscard]] Situation situation_of(const PluginNode& plugin) const;
  bool give_order(PluginNode& plugin, Situation& situation);
  void prepare_instance(PluginNode& plugin, Situation& situation);
  void apply_pending_changes(PluginNode& plugin);
  void seek_manifest(PluginNode& plugin);
  bool take_turn(PluginNode& plugin);
  void load(PluginNode& plugin);
  void reassess(PluginNode& plugin, Situation& situation);
  void tell_dependents(PluginNode& plugin, Availability before);
  void follow_progress(PluginNode& plugin);
  [[nodiscard]] bool is_judged(const PluginNode& plugin) const;
  void handle_required_plugins();
  void count_as_live(PluginNode& plugin, int change);

  // ---- Plans ----

  [[nodiscard]] bool plan_is_due() const {
    return !planned_ || (!plan_is_complete_ && !any(Condition::unknown));
  }
  void replan();
  void retire_removed();
  void adopt_plan(PluginNode& plugin, Planned& planned);
  void connect(PluginNode& plugin, const Planned& planned);
  void set_quota(PluginNode& plugin);
  void place(PluginNode& plugin);
  void grant_helper(PluginNode& plugin);
  void welcome(PluginNode& plugin);
  bool update_entry(PluginNode& plugin, PluginConfig config);
  void decide_probation(PluginNode& plugin) const;
  [[nodiscard]] std::vector<Candidate> present_candidates() const;
  [[nodiscard]] static Candidate as_candidate(const PluginNode& plugin);

  // ---- Requests ----

  [[nodiscard]] static Result<void> check_request(ChangeKind kind, const PluginNode& plugin);
  void wait_for(Change& change, PluginNode& plugin);
  void watch_for_idleness(PluginNode& plugin);
  void stop_unused(PluginNode& plugin);
  [[nodiscard]] const PluginNode* find_usual_provider(std::string_view address);

  const PluginParts& parts_;
  Isolator& isolator_;
  Observer& observer_;
  const bool safe_mode_;
  bool dry_run_ = false;
  RunQueue queue_ = parts_.shared.loop.make_queue(no_sender);
  Placer placer_;
  StartQueue start_queue_{parts_.shared.loop.timers()};
  ManifestSource manifests_;
  ClaimStore claim_store_;
  Changes changes_;
  std::vector<Provided> host_services_;
  std::unordered_map<std::string_view, std::unique_ptr<PluginNode>> by_id_;

  // The last few that were removed. A plugin's thread that logs a moment too late finds its
  // context.
  std::deque<std::unique_ptr<PluginNode>> retired_;

  // By address, whether they run or not.
  std::optional<std::map<std::string, const PluginNode*, std::less<>>> usual_providers_;

  std::vector<PluginNode*> plugins_;
  std::vector<PluginNode*> order_;
  std::vector<PluginNode*> reconfigured_;  // those with `next_settings`, as of the last plan
  std::vector<PluginNode*> required_down_; // as the present batch of reviews has found
  List<PluginNode> reviews_;
  std::uint64_t round_ = 0;
  std::size_t reviews_in_round_ = 0;
  bool planned_ = true;          // nothing has changed since the last plan
  bool plan_is_complete_ = true; // and that plan knew every manifest
  std::uint32_t unreserved_ = 0; // the descriptors that it has left, minus those granted since
  bool shutting_down_ = false;
  std::array<std::int64_t, condition_count> totals_{};
};

} // namespace bulkhead
