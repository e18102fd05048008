// The reviews: what each plugin does next, and what that means for its neighbours and its changes.
#include "supervisor/supervisor.hpp"

#include <algorithm>

namespace bulkhead {
namespace {

// So that timers and descriptors get their turn during the boot of a large graph.
constexpr int reviews_per_task = 64;

// More than a plugin needs for a whole life. So a round ends even if reviews never run out.
constexpr std::size_t reviews_per_plugin_and_round = 32;

Availability best_of(const std::vector<PluginNode*>& providers) {
  return (*std::ranges::min_element(providers, {}, &PluginNode::availability))->availability();
}

StartQueue::Attempt attempt_of(const PluginNode& plugin) {
  return plugin.setback() == Setback::none ? StartQueue::Attempt::first
                                           : StartQueue::Attempt::retry;
}

} // namespace

Supervisor::Supervisor(const PluginParts& parts, const Catalog& catalog, Isolator& isolator,
                       Observer& observer, bool safe_mode)
    : parts_(parts), isolator_(isolator), observer_(observer), safe_mode_(safe_mode),
      placer_(catalog, isolator),
      manifests_(parts, catalog, isolator, start_queue_, [this] { queue_.push(*this); }) {}

void Supervisor::review(PluginNode& plugin) {
  if (!static_cast<Link<PluginNode>&>(plugin).linked()) {
    reviews_.push_back(plugin);
  }
  queue_.push(*this);
}

void Supervisor::review_all() {
  for (PluginNode* plugin : plugins_) {
    review(*plugin);
  }
  queue_.push(*this);
}

void Supervisor::shut_down() {
  shutting_down_ = true;
  for (PluginNode* plugin : plugins_) {
    changes_.give_up_waiting_for(*plugin);
  }
  review_all();
  manifests_.store_cache();
}

void Supervisor::kill_helpers() noexcept {
  for (PluginNode* plugin : plugins_) {
    if (plugin->remote() != nullptr) {
      plugin->remote()->kill();
    }
    if (plugin->replacement() != nullptr) {
      plugin->replacement()->kill_helper();
    }
  }
  manifests_.kill_helpers();
}

bool Supervisor::any_stuck() const {
  return std::ranges::any_of(plugins_, is_stuck, &PluginNode::stage) || manifests_.any_stuck();
}

void Supervisor::run() try {
  run_reviews();
  handle_required_plugins();
  if (reviews_.empty() || reviews_in_round_ > reviews_per_plugin_and_round * plugins_.size()) {
    ++round_;
    reviews_in_round_ = 0;
    if (plan_is_due()) {
      replan();
    }
  }
  if (!reviews_.empty()) {
    queue_.push(*this);
  }
  observer_.plugins_changed();
  // A plan may give a change more plugins to wait for.
  if ((shutting_down_ || !plan_is_due()) && changes_.end_finished(shutting_down_)) {
    observer_.plugins_changed();
  }
} catch (const std::bad_alloc&) {
  planned_ = false;
  required_down_.clear();
  review_all();
  throw;
}

void Supervisor::run_reviews() {
  for (int done = 0; done < reviews_per_task && !reviews_.empty(); ++done) {
    ++reviews_in_round_;
    PluginNode& plugin = reviews_.pop_front();
    const Stage before = plugin.stage();
    if (!plugin.replacements_.empty()) {
      advance_replacement(plugin);
    }
    // Its neighbours learn that it is leaving before it takes the first step away.
    Situation situation = situation_of(plugin);
    reassess(plugin, situation);
    if (give_order(plugin, situation)) {
      review_result_of_order(plugin);
    }
    follow_progress(plugin);
    watch_for_idleness(plugin);
    // An order may have run the plugin's code.
    if (plugin.stage() != before && parts_.shared.loop.should_yield()) {
      return;
    }
  }
}

// A load or a start mostly ends at once, and asks for another review. This is that review, unless
// it would give an order.
void Supervisor::review_result_of_order(PluginNode& plugin) {
  const bool has_arrived = plugin.stage() == Stage::loaded || plugin.stage() == Stage::running;
  if (has_arrived && plugin.replacements_.empty()) {
    static_cast<Link<PluginNode>&>(plugin).unlink();
  }
  Situation situation = situation_of(plugin);
  reassess(plugin, situation);
  if (has_arrived && next_order(situation)) {
    reviews_.push_front(plugin);
  }
}

// The next one gets its turn in a later review, after the changes that have waited for this one.
void Supervisor::advance_replacement(PluginNode& plugin) {
  Situation situation = situation_of(plugin);
  const Progress progress = assess(situation).progress;
  const bool is_sure = progress != Progress::down || is_judged(plugin);
  if (plugin.replacement() == nullptr && progress != Progress::under_way && is_sure) {
    reassess(plugin, situation);
    follow_progress(plugin);
  }
  if (plugin.replacements_.front().advance(is_sure ? progress : Progress::under_way,
                                           shutting_down_)) {
    plugin.replacements_.pop_front();
    review(plugin);
  }
}

Situation Supervisor::situation_of(const PluginNode& plugin) const {
  const bool awaits_manifests = plugin.planned_.awaits_manifests;
  const bool awaits_demand = plugin.awaits_demand();
  const Replacement* const replacement = plugin.replacement();
  Situation situation{
      .stage = plugin.stage(),
      .wish = plugin.wish(),
      .setback = plugin.setback(),
      // The report says `waiting` for one whose provider may be among those that are being read.
      .optional_need_pending = awaits_manifests && plugin.waits_for_ != WaitsFor::any_manifest,
      .has_live_dependents =
          plugin.live_dependents_ != 0 || (shutting_down_ && plugin.live_optional_dependents_ != 0),
      .has_manifest = plugin.manifest() != nullptr,
      .is_planned = !awaits_manifests,
      .has_plan_error = plugin.plan_error.has_value(),
      .helper = plugin.needs_helper() ? plugin.planned_.helper : HelperGrant::not_needed,
      .may_start = planned_ && !awaits_manifests,
      .is_dry_run = dry_run_,
      .shutting_down = shutting_down_,
      .reports_degraded = plugin.self_report.degraded.has_value() ||
                          (plugin.setbacks && plugin.setbacks->is_in_crash_loop()),
      .reports_loading = plugin.self_report.loading,
      .hold = plugin.hold(),
      .takes_no_calls = replacement != nullptr && replacement->holds_calls_of_old(),
      .awaits_demand = awaits_demand,
      .needs_only_manifest =
          dry_run_ || plugin.is_on_probation_ || (awaits_demand && plugin.placement.is_in_helper()),
      .lacks_description = awaits_demand && !dry_run_ && plugin.manifest() != nullptr &&
                           plugin.manifest()->is_provisional,
      .is_going_idle = plugin.demand_ == PluginNode::Demand::ending};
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
  // Its code may read a credential as soon as it is loaded, so that waits for their provider.
  if (plugin.settings().takes_credentials() &&
      !(situation.has_manifest && situation.may_start && !situation.has_plan_error &&
        situation.needs == Availability::up)) {
    situation.needs_only_manifest = true;
  }
  return situation;
}

// False if it has changed nothing about the plugin.
bool Supervisor::give_order(PluginNode& plugin, Situation& situation) {
  const bool was_unloaded = is_unloaded(plugin.stage());
  if (was_unloaded) {
    prepare_instance(plugin, situation);
  }
  const std::optional<Trigger> order = next_order(situation);
  if (order == Trigger::load || order == Trigger::start) {
    if (!take_turn(plugin)) {
      return was_unloaded;
    }
    order == Trigger::load ? load(plugin) : plugin.start();
    return true;
  }
  if (plugin.stage() != Stage::loading && plugin.stage() != Stage::starting) {
    plugin.turn_.reset();
  }
  if (order == Trigger::stop) {
    plugin.stop();
  } else if (is_unloaded(plugin.stage())) {
    parts_.shared.budget.ledger.set_quota(plugin.quota, 0, plugin.quota.limit());
  }
  return was_unloaded || order.has_value();
}

// All that is decided between two instances.
void Supervisor::prepare_instance(PluginNode& plugin, Situation& situation) {
  const Replacement* const replacement = plugin.replacement();
  if (replacement == nullptr && situation.wish != Wish::run) {
    apply_pending_changes(plugin);
    situation = situation_of(plugin);
  }
  const bool was_in_helper = plugin.placement.is_in_helper();
  if (plugin.stage() == Stage::unloaded && should_run(situation)) {
    if (replacement == nullptr || replacement->is_move()) {
      place(plugin);
    }
    if (plugin.needs_helper() && plugin.planned_.helper == HelperGrant::undecided) {
      grant_helper(plugin);
    }
  }
  const bool may_seek = plugin.manifest_query_ || plugin.awaits_demand() || dry_run_ ||
                        plugin.settings().takes_credentials();
  if (may_seek) {
    seek_manifest(plugin);
  }
  if (may_seek || was_in_helper || plugin.placement.is_in_helper()) {
    situation = situation_of(plugin);
  }
}

void Supervisor::apply_pending_changes(PluginNode& plugin) {
  if (plugin.next_settings) {
    plugin.manifest_query_.reset();
    plugin.reconfigure(std::move(*std::exchange(plugin.next_settings, nullptr)));
    decide_probation(plugin);
    place(plugin);
    plugin.waits_for_ = std::min(plugin.waits_for_, WaitsFor::optional_needs);
    plugin.planned_.helper = HelperGrant::undecided;
    plugin.setbacks.reset();
    planned_ = false;
  }
  if (std::exchange(plugin.starts_anew_, false)) {
    plugin.clear_failure();
    plugin.setbacks.reset();
    if (plugin.planned_.helper == HelperGrant::denied) {
      plugin.planned_.helper = HelperGrant::undecided;
    }
  }
  if (plugin.demand_ == PluginNode::Demand::ending) {
    plugin.demand_ = PluginNode::Demand::none;
    planned_ = planned_ && !plugin.placement.is_in_helper(); // its descriptors are free for others
  }
  if (plugin.membership == Membership::removed) {
    plugin.kept_code.reset();
    planned_ = false;
  }
}

void Supervisor::seek_manifest(PluginNode& plugin) {
  std::unique_ptr<ManifestSource::Query>& query = plugin.manifest_query_;
  if (!wants_manifest(situation_of(plugin))) {
    return query.reset();
  }
  if (!query) {
    using Purpose = ManifestSource::Purpose;
    query = std::make_unique<ManifestSource::Query>(
        manifests_, ManifestSource::Entry{plugin.id(), plugin.settings(), plugin.policy},
        dry_run_                       ? Purpose::dry_run
        : plugin.manifest() != nullptr ? Purpose::description
                                       : Purpose::plan,
        attempt_of(plugin), [this, &plugin] { review(plugin); });
  }
  if (!query->answer) {
    return;
  }
  ManifestSource::Answer answer = std::move(*query->answer);
  query.reset();
  plugin.adopt_manifest(std::move(answer.manifest));
  plugin.library_file = answer.file;
  if (answer.sandbox) {
    plugin.sandbox = std::move(*answer.sandbox);
  }
  if (answer.failure) {
    return plugin.load(make_failing_module(plugin, std::move(*answer.failure)));
  }
  plugin.clear_failure(); // of an earlier attempt to read it
  manifest_arrived(plugin);
}

// False if it has to wait for its turn to load or to start.
bool Supervisor::take_turn(PluginNode& plugin) {
  if (!plugin.placement.is_in_helper()) {
    return true;
  }
  if (!plugin.turn_) {
    plugin.turn_ = std::make_unique<StartQueue::Turn>(start_queue_, attempt_of(plugin),
                                                      [this, &plugin] { review(plugin); });
  }
  if (plugin.turn_->has_come()) {
    plugin.turn_->use_for(plugin);
  }
  return plugin.turn_->has_come();
}

void Supervisor::load(PluginNode& plugin) {
  std::unique_ptr<Module> kept =
      plugin.replacement() != nullptr ? plugin.replacement()->take_module() : nullptr;
  plugin.load(kept ? std::move(kept) : placer_.make_module(plugin));
}

// Whether its calls are held depends on the result, so `situation` is brought up to date.
void Supervisor::reassess(PluginNode& plugin, Situation& situation) {
  const Assessment now = assess(situation);
  const Assessment before = std::exchange(plugin.assessment_, now);
  for (std::size_t index = 0; index < condition_count; ++index) {
    totals_[index] += int{now.conditions[index]} - int{before.conditions[index]};
  }
  if (now.has(Condition::live) != before.has(Condition::live)) {
    count_as_live(plugin, now.has(Condition::live) ? 1 : -1);
  }
  if (plugin.demand_ == PluginNode::Demand::starting &&
      (now.availability != Availability::up || now.progress == Progress::down)) {
    plugin.demand_ = PluginNode::Demand::met; // so that a later restart is an ordinary one
  }
  plugin.set_holding(now.holds_calls);
  // Its hold has outlasted a change, which may have brought other services.
  if (now.state == ReportedState::idle && before.state != now.state && before.holds_calls) {
    plugin.offers().hold_for(*plugin.manifest());
  }
  if (now.progress == Progress::under_way && plugin.changes.empty() &&
      plugin.replacement() == nullptr && !shutting_down_) {
    const bool is_demanded =
        plugin.demand_ == PluginNode::Demand::starting || situation.is_going_idle;
    changes_.wait_for(changes_.begin(is_demanded ? ChangeKind::demand : ChangeKind::recovery),
                      plugin);
  }
  if (now.availability != before.availability) {
    tell_dependents(plugin, before.availability);
  }
  if (now.state != before.state) {
    if (plugin.shared_state_) {
      *plugin.shared_state_ = now.state;
    }
    parts_.events.announce(BH_TOPIC_PLUGIN, plugin.number(), [&] {
      return bh::map({{"id", plugin.id()}, {"state", name_of(now.state)}});
    });
  }
  if (const Hold hold = plugin.hold(); std::exchange(situation.hold, hold) != hold) {
    reassess(plugin, situation);
  }
}

void Supervisor::tell_dependents(PluginNode& plugin, Availability before) {
  for (const auto& [dependent, optional] : plugin.dependents) {
    review(*dependent);
    if (!optional || !dependent->alternatives.empty()) {
      changes_.follow_need(plugin, *dependent);
    }
    if (before == Availability::up && dependent->stage() != Stage::running &&
        dependent->assessment_.progress == Progress::under_way) {
      dependent->note_setback().was_interrupted(dependent->policy.start_timeout_ms);
    }
  }
}

// Whether what keeps it down is sure to: the plan is current. A plugin keeps its old needs until it
// has stopped, and a reload may have removed what they name, or what made this one required.
bool Supervisor::is_judged(const PluginNode& plugin) const {
  const auto has_old_settings = [](const PluginNode* other) {
    return other->next_settings && !is_stuck(other->stage());
  };
  return planned_ && !plugin.planned_.awaits_manifests &&
         (!plugin.required || std::ranges::none_of(reconfigured_, has_old_settings));
}

void Supervisor::follow_progress(PluginNode& plugin) {
  const Progress progress = plugin.assessment_.progress;
  const bool is_down = progress == Progress::down || plugin.availability() == Availability::absent;
  if (shutting_down_ || plugin.replacement() != nullptr) {
    return;
  }
  if (is_down && !plugin.off() && !is_judged(plugin)) {
    return;
  }
  if (plugin.setbacks && progress == Progress::up) {
    plugin.setbacks->came_up();
  } else if (plugin.setbacks && plugin.availability() == Availability::absent) {
    plugin.setbacks->forget_interruptions();
  }
  if (plugin.kept_code && plugin.stage() == Stage::running && !plugin.runs_kept_code()) {
    plugin.kept_code.reset();
  }
  if (is_down && plugin.required && !plugin.off()) {
    required_down_.push_back(&plugin); // it is at rest only if no change falls back
  } else if (progress != Progress::under_way) {
    changes_.came_to_rest(plugin, progress);
  }
}

// One that is overdue may yet come up, so it does not end the run.
void Supervisor::handle_required_plugins() {
  const std::vector<PluginNode*> down = std::exchange(required_down_, {});
  if (std::ranges::any_of(
          down, [this](const PluginNode* each) { return changes_.fall_back_for(*each); })) {
    return; // all are reviewed again
  }
  for (PluginNode* plugin : down) {
    if (plugin->assessment_.progress == Progress::down) {
      changes_.came_to_rest(*plugin, Progress::down);
    }
  }
  if (std::ranges::count(down, Availability::absent, &PluginNode::availability) != 0) {
    observer_.required_plugin_failed();
  }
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
