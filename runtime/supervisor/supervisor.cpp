// The reviews: what each plugin does next. graph.cpp has what alters the graph.
#include "supervisor/supervisor.hpp"

#include <algorithm>

namespace bulkhead {
namespace {

// So that timers and descriptors get their turn during the boot of a large graph.
constexpr int reviews_per_task = 64;

// Plugins that start on demand have no descriptors set aside for the helper that reads a manifest.
constexpr std::int64_t most_manifest_readers = 4;

Availability best_of(const std::vector<PluginNode*>& providers) {
  return (*std::ranges::min_element(providers, {}, &PluginNode::availability))->availability();
}

} // namespace

void Supervisor::review(PluginNode& plugin) {
  if (!static_cast<Link<PluginNode>&>(plugin).linked()) {
    reviews_.push_back(plugin);
  }
  queue_.push(*this);
}

void Supervisor::load_ended(const PluginNode& plugin) {
  plan_is_complete_ = false;
  planned_ = planned_ && plugin.waits_for == WaitsFor::any_manifest;
  if (plugin.only_reads_manifest && plugin.stage() == Stage::loaded && plugin.library_file) {
    placement_.manifests.add(*plugin.library_file, *plugin.manifest());
  }
}

void Supervisor::demand(PluginNode& plugin) {
  if (plugin.awaits_demand() && !plugin.is_on_probation) {
    plugin.demand = PluginNode::Demand::starting;
    plugin.helper_grant = HelperGrant::undecided;
    review(plugin);
  }
}

void Supervisor::move_to_helper(PluginNode& plugin, std::string_view what) {
  placement_.record_move(plugin, what);
  if (is_live(plugin.stage()) && !plugin.off()) {
    plugin.restart_requested = true;
    plugin.set_holding(plugin.hold() != Hold::none);
    review(plugin);
  }
}

void Supervisor::kill_helpers() noexcept {
  for (const PluginNode* plugin : plugins_) {
    if (plugin->module() != nullptr) {
      plugin->module()->kill();
    }
    if (plugin->upgrade) {
      plugin->upgrade->kill_helpers();
    }
  }
}

void Supervisor::review_all() {
  for (PluginNode* plugin : plugins_) {
    review(*plugin);
  }
  queue_.push(*this);
}

void Supervisor::shut_down() {
  shutting_down_ = true;
  review_all();
}

bool Supervisor::any_stuck() const {
  return std::ranges::any_of(plugins_, is_stuck, &PluginNode::stage);
}

void Supervisor::run() try {
  run_reviews();
  // One at a time, since the one that is woken may no longer want its turn.
  if (!waiting_readers_.empty() && may_read_manifest()) {
    review(waiting_readers_.pop_front());
  }
  if (!reviews_.empty()) {
    queue_.push(*this);
  } else if (!planned_ || (!plan_is_complete_ && !any(Condition::unknown))) {
    replan();
  }
  observer_.plugins_changed();
} catch (const std::bad_alloc&) {
  planned_ = false;
  review_all();
  throw;
}

void Supervisor::run_reviews() {
  for (int done = 0; done < reviews_per_task && !reviews_.empty(); ++done) {
    PluginNode& plugin = reviews_.pop_front();
    const Stage before = plugin.stage();
    if (plugin.upgrade && plugin.upgrade->advance(shutting_down_)) {
      plugin.upgrade.reset();
    }
    // Its neighbours learn that it is leaving before it takes the first step away.
    const Assessment earlier = plugin.assessment_;
    reassess(plugin);
    if (give_order(plugin) || plugin.assessment_ != earlier) {
      reassess(plugin);
    }
    // The review that its step asks for comes next, while it is still in the processor's cache.
    if (plugin.stage() != before &&
        (plugin.stage() == Stage::loaded || plugin.stage() == Stage::running)) {
      reviews_.push_front(plugin);
    }
    // An order may have run the plugin's code.
    if (plugin.stage() != before && parts_.shared.loop.should_yield()) {
      return;
    }
  }
}

bool Supervisor::may_read_manifest() const {
  return totals_[static_cast<std::size_t>(Condition::reading)] < most_manifest_readers;
}

Situation Supervisor::situation_of(const PluginNode& plugin) const {
  Situation situation{
      .stage = plugin.stage(),
      .wish = plugin.wish(),
      .has_manifest = plugin.manifest() != nullptr,
      .has_plan_error = plugin.plan_error.has_value(),
      .helper = plugin.needs_helper() ? plugin.helper_grant : HelperGrant::not_needed,
      .has_live_dependents =
          plugin.live_dependents_ != 0 || (shutting_down_ && plugin.live_optional_dependents_ != 0),
      .may_start = planned_ && !plugin.awaits_manifests && !dry_run_,
      .shutting_down = shutting_down_,
      .reports_degraded = plugin.self_report.degraded.has_value(),
      .reports_loading = plugin.self_report.loading,
      .hold = plugin.hold(),
      .takes_no_calls = plugin.upgrade && plugin.upgrade->holds_calls_of_old(),
      .upgrade_under_way = plugin.upgrade != nullptr,
      .awaits_demand = plugin.awaits_demand(),
      .is_planned = !plugin.awaits_manifests,
      .reads_manifest = plugin.only_reads_manifest,
      .may_read_manifest = may_read_manifest()};
  // The report says `waiting` for one whose provider may be among those that are being read.
  situation.optional_need_pending =
      plugin.awaits_manifests && plugin.waits_for != WaitsFor::any_manifest;
  for (const auto& [provider, optional] : plugin.needs) {
    if (!optional) {
      situation.needs = std::max(situation.needs, provider->availability());
    } else if (provider->availability() == Availability::pending) {
      situation.optional_need_pending = true;
    }
  }
  for (const std::vector<PluginNode*>& providers : plugin.alternatives) {
    situation.needs = std::max(situation.needs, best_of(providers));
  }
  return situation;
}

// False if it has changed nothing about the plugin.
bool Supervisor::give_order(PluginNode& plugin) {
  const bool was_unloaded = is_unloaded(plugin.stage());
  if (was_unloaded) {
    apply_pending_changes(plugin);
  }
  if (plugin.stage() == Stage::unloaded && should_run(situation_of(plugin))) {
    placement_.decide_quarantine(plugin);
    planned_ =
        planned_ && !(plugin.needs_helper() && plugin.helper_grant == HelperGrant::undecided);
  }
  const std::optional<Trigger> order = next_order(situation_of(plugin));
  if (order == Trigger::load) {
    load(plugin);
  } else if (order == Trigger::start) {
    plugin.start();
  } else if (order == Trigger::stop) {
    plugin.stop();
  } else if (is_unloaded(plugin.stage())) {
    parts_.shared.budget.ledger.set_quota(plugin.quota, 0, plugin.quota.limit());
    if (plugin.awaits_demand() && plugin.assessment_.has(Condition::unknown)) {
      waiting_readers_.push_back(plugin);
    }
  }
  return was_unloaded || order.has_value();
}

void Supervisor::load(PluginNode& plugin) {
  // A dry run is to show a sandbox as a helper finds it.
  const bool shows_sandbox = dry_run_ && plugin.settings().sandbox;
  if (plugin.needs_only_manifest() && !shows_sandbox && placement_.find_known_manifest(plugin)) {
    return load_ended(plugin);
  }
  plugin.load(placement_.make_module(plugin, dry_run_));
}

// What the host has asked for takes effect between two instances.
void Supervisor::apply_pending_changes(PluginNode& plugin) {
  if (plugin.next_settings) {
    plugin.reconfigure(std::move(*std::exchange(plugin.next_settings, nullptr)));
    decide_probation(plugin);
    plugin.waits_for = std::min(plugin.waits_for, WaitsFor::optional_needs);
    plugin.helper_grant = HelperGrant::undecided;
    planned_ = false;
  }
  if (std::exchange(plugin.restart_requested, false)) {
    plugin.clear_failure();
    plugin.helper_grant = HelperGrant::undecided;
  }
  if (plugin.membership == Membership::removed) {
    planned_ = false;
  }
}

void Supervisor::reassess(PluginNode& plugin) {
  const Assessment now = assess(situation_of(plugin));
  const Assessment before = std::exchange(plugin.assessment_, now);
  if (now.availability != Availability::up && plugin.demand == PluginNode::Demand::starting) {
    plugin.demand = PluginNode::Demand::met; // so that a later restart is an ordinary one
  }
  plugin.is_moving_ = plugin.is_moving_ && now.availability == Availability::up;
  plugin.set_holding(now.holds_calls);
  if (now.availability != before.availability) {
    for (const PluginNode::Dependency& dependent : plugin.dependents) {
      review(*dependent.other);
    }
  }
  for (std::size_t index = 0; index < condition_count; ++index) {
    totals_[index] += int{now.conditions[index]} - int{before.conditions[index]};
  }
  if (now.has(Condition::live) != before.has(Condition::live)) {
    count_as_live(plugin, now.has(Condition::live) ? 1 : -1);
  }
  if (now.state != before.state) {
    *plugin.shared_state = now.state;
    parts_.events.announce(BH_TOPIC_PLUGIN, plugin.number(), [&] {
      return bh::map({{"id", plugin.id()}, {"state", name_of(now.state)}});
    });
  }
  if (now.availability == Availability::absent && plugin.required && !plugin.off() && planned_ &&
      !plugin.awaits_manifests && !shutting_down_ && !plan_has_old_settings()) {
    observer_.required_plugin_failed();
  }
}

// A plugin keeps its old needs until it has stopped, and a reload may have removed what they name.
bool Supervisor::plan_has_old_settings() const {
  return std::ranges::any_of(reconfigured_, [](const PluginNode* plugin) {
    return plugin->next_settings && !is_stuck(plugin->stage());
  });
}

// A provider stops only when its last live dependent has.
void Supervisor::count_as_live(PluginNode& plugin, int change) {
  for (const auto& [provider, optional] : plugin.needs) {
    std::uint32_t& count =
        optional ? provider->live_optional_dependents_ : provider->live_dependents_;
    count += change;
    if (count == 0) {
      review(*provider);
    }
  }
}

} // namespace bulkhead
