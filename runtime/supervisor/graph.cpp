// The supervisor's graph: its entries, and the plans that are made from them and their manifests.
#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

#include "supervisor/change/config_changes.hpp"
#include "supervisor/supervisor.hpp"

namespace bulkhead {
namespace {

constexpr std::size_t retired_plugins_kept = 64;

Standing standing_of(const PluginPolicy& policy) {
  if (!policy.discovered) {
    return policy.disabled ? Standing::listed_but_disabled : Standing::listed;
  }
  if (policy.disabled) {
    return Standing::gone;
  }
  return policy.has_entry ? Standing::from_folder_with_entry : Standing::from_folder;
}

Candidate with_services_of(const PluginSettings& settings, const PluginPolicy& policy,
                           Candidate candidate) {
  candidate.wants = settings.wants;
  candidate.shared = settings.shared;
  candidate.bind = &settings.bind;
  candidate.rank = policy.rank;
  candidate.standing = std::max(candidate.standing, standing_of(policy));
  candidate.library = settings.path;
  candidate.takes_credentials = settings.takes_credentials();
  candidate.sandbox = settings.sandbox ? &*settings.sandbox : nullptr;
  return candidate;
}

// An isolated plugin's own descriptors are in its helper's table.
std::uint32_t reserve_in_host(const PluginNode& plugin) {
  if (!plugin.placement.is_in_helper()) {
    return plugin.wanted_reserve();
  }
  return plugin.needs_helper() ? descriptors_for_helpers(plugin.settings()) : 0;
}

// Differs if a plan has changed anything that may start the plugin, stop it, or make it required.
std::uint64_t digest_of_plan(const PluginNode& plugin) {
  std::uint64_t digest = 4U | (plugin.plan_error ? 2U : 0U) | (plugin.required ? 1U : 0U);
  digest = digest * 2 + (plugin.membership == Membership::left_out_by_safe_mode ? 1 : 0);
  for (const auto& [provider, optional] : plugin.needs) {
    if (!optional || !plugin.alternatives.empty()) {
      digest = digest * 0x9E37'79B9'7F4A'7C15U + provider->number();
    }
  }
  return digest;
}

bool must_await_manifests(WaitsFor waits_for, const Planned& planned) {
  return waits_for == WaitsFor::any_manifest || planned.lacks_service ||
         (waits_for == WaitsFor::optional_needs && planned.lacks_optional_service);
}

} // namespace

Candidate Supervisor::as_candidate(const PluginNode& plugin) {
  const Stage stage = plugin.stage();
  return with_services_of(
      plugin.settings(), plugin.policy,
      {.id = plugin.id(),
       .manifest = plugin.manifest(),
       .needs = plugin.settings().needs,
       .required = plugin.policy.required,
       .disabled = plugin.policy.disabled || plugin.membership == Membership::removed,
       .failed = has_failed_for_good(stage),
       .running = is_live(stage),
       .reserve = reserve_in_host(plugin),
       .isolated = plugin.needs_helper(),
       .has_helper = plugin.needs_helper() && plugin.planned_.helper == HelperGrant::granted &&
                     (!is_unloaded(stage) || plugin.turn_ || plugin.replacement() != nullptr),
       .unknown = plugin.assessment_.has(Condition::unknown),
       .claims = plugin.claims,
       .standing = plugin.membership == Membership::removed ? Standing::gone : Standing::listed});
}

Result<void> Supervisor::add_host_service(const Provided& service, Party& host, void* self) {
  if (std::ranges::count(host_services_, service.name, &Provided::name) != 0) {
    return Error{BH_ERROR_EXISTS, fmt::format("the host provides `{}` already", service.name)};
  }
  parts_.services.offer(host_services_.emplace_back(service), host, self);
  return {};
}

void Supervisor::apply(std::vector<PluginConfig> configs, Change& change) {
  planned_ = false;
  review_all();
  std::vector<PluginNode*> before = std::exchange(plugins_, {});
  std::unordered_set<const PluginNode*> kept;
  by_id_.reserve(configs.size());
  parts_.shared.compartments.reserve(configs.size());
  parts_.services.directory.reserve(configs.size());
  plugins_.reserve(configs.size());
  for (PluginConfig& config : configs) {
    const Ranking ranking{config.policy.rank, static_cast<std::uint32_t>(plugins_.size() + 1)};
    const auto found = by_id_.find(config.id);
    if (found == by_id_.end()) {
      auto made = std::make_unique<PluginNode>(*this, parts_, std::move(config));
      welcome(*made);
      made->offers().set_ranking(ranking);
      const std::string_view id = made->id();
      plugins_.push_back(by_id_.emplace(id, std::move(made)).first->second.get());
      wait_for(change, *plugins_.back());
      continue;
    }
    PluginNode& plugin = *plugins_.emplace_back(found->second.get());
    kept.insert(&plugin);
    if (update_entry(plugin, std::move(config))) {
      wait_for(change, plugin);
      // What is put back after a failure is what ran before, and that may be kept code.
      if (plugin.replacement() == nullptr && plugin.wish() != Wish::run) {
        plugin.tries_its_file = !change.has_fallen_back;
      }
    }
    plugin.offers().set_ranking(ranking);
  }
  for (PluginNode* plugin : before) {
    if (!kept.contains(plugin)) {
      plugins_.push_back(plugin); // until it has stopped
      if (std::exchange(plugin->membership, Membership::removed) != Membership::removed) {
        plugin->starts_anew_ = true; // should it come back
        wait_for(change, *plugin);
      }
    }
  }
}

// Gives whether the new entry may start or stop it.
bool Supervisor::update_entry(PluginNode& plugin, PluginConfig config) {
  const PluginPolicy& now = plugin.policy;
  const PluginPolicy& next = config.policy;
  // Whoever changes the deadline of a start that has not succeeded wants it tried again.
  const bool retries = now.start_timeout_ms != next.start_timeout_ms &&
                       plugin.stage() != Stage::running && plugin.replacement() == nullptr;
  const bool has_new_settings = plugin.entry_settings() != config.settings;
  const bool is_touched = retries || has_new_settings || plugin.membership == Membership::removed ||
                          now.disabled != next.disabled || now.required != next.required ||
                          now.starts_on_demand != next.starts_on_demand;
  if (plugin.membership == Membership::removed) {
    plugin.membership = Membership::listed;
  }
  if (has_new_settings) {
    const bool are_present =
        plugin.replacement() == nullptr && plugin.settings() == config.settings;
    plugin.next_settings =
        are_present ? nullptr : std::make_unique<PluginSettings>(std::move(config.settings));
  }
  // So does whoever turns a plugin off and on again.
  plugin.starts_anew_ = plugin.starts_anew_ || retries || next.disabled;
  if (now.log_level != next.log_level) {
    plugin.set_log_level(next.log_level);
  }
  plugin.policy = std::move(config.policy);
  return is_touched;
}

void Supervisor::set_policy(PluginNode& plugin, PluginPolicy policy) {
  const auto place = std::ranges::find(plugins_, &plugin) - plugins_.begin();
  plugin.offers().set_ranking({policy.rank, static_cast<std::uint32_t>(place + 1)});
  if (plugin.policy.log_level != policy.log_level) {
    plugin.set_log_level(policy.log_level);
  }
  plugin.policy = std::move(policy);
  planned_ = false;
}

void Supervisor::swap_settings(PluginNode& plugin, const PluginSettings& settings,
                               SharedManifest manifest) {
  planned_ =
      planned_ && descriptors_for_helpers(settings) == descriptors_for_helpers(plugin.settings());
  if (settings != plugin.settings()) {
    plugin.reconfigure(settings);
  }
  plugin.adopt_manifest(std::move(manifest));
  if (plugin.state() == ReportedState::idle) {
    plugin.offers().hold_for(*plugin.manifest());
  }
  planned_ = planned_ && plugin.planned_.manifest_edition == plugin.manifest_edition();
  if (settings.isolated()) {
    plugin.placement.where = Placement::Where::configured;
  }
}

void Supervisor::keep_disabled(std::vector<PluginConfig>& configs) const {
  for (PluginConfig& config : configs) {
    const auto found = by_id_.find(config.id);
    if (found == by_id_.end() || !found->second->policy.disabled_by_operator ||
        found->second->membership == Membership::removed) {
      continue;
    }
    PluginConfig written{config.id, found->second->entry_settings(), found->second->policy};
    written.policy.disabled = false;
    if (are_same_entry(written, config)) {
      config.policy.disabled = config.policy.disabled_by_operator = true;
    }
  }
}

void Supervisor::welcome(PluginNode& plugin) {
  plugin.set_log_level(plugin.policy.log_level);
  plugin.placement.where =
      plugin.settings().isolated() ? Placement::Where::configured : Placement::Where::host;
  decide_probation(plugin);
  plugin.claims = claim_store_.find(plugin.id());
  // It will never be loaded, but what a built-in plugin provides is known anyway.
  if (plugin.claims.empty() && plugin.settings().is_built_in() &&
      (plugin.settings().held_back || plugin.policy.disabled)) {
    const Result<SharedManifest> built_in = manifests_.peek(plugin.settings());
    for (const Provided& service : built_in ? (*built_in)->provides : std::vector<Provided>()) {
      plugin.claims.push_back({service.name, (service.flags & BH_SERVICE_SHARED) != 0});
    }
  }
}

void Supervisor::decide_probation(PluginNode& plugin) const {
  plugin.is_on_probation_ =
      safe_mode_ && !plugin.policy.required && !plugin.settings().path.empty();
  if (plugin.is_on_probation_ && plugin.membership == Membership::left_out_by_safe_mode) {
    plugin.membership = Membership::listed; // its new library may provide what is needed
  }
  // Only a whole plan ends its probation. Until then it is neither up nor left out.
  if (plugin.is_on_probation_) {
    plugin.waits_for_ = WaitsFor::any_manifest;
    plugin.planned_.awaits_manifests = true;
  }
}

std::vector<PluginConfig> Supervisor::present_entries() const {
  std::vector<PluginConfig> entries;
  for (const PluginNode* plugin : plugins_) {
    if (plugin->membership != Membership::removed) {
      entries.push_back({plugin->id(), plugin->entry_settings(), plugin->policy});
    }
  }
  return entries;
}

Result<void> Supervisor::check_required(const std::vector<PluginConfig>& configs) const {
  std::vector<std::optional<Error>> load_errors(configs.size());
  std::vector<Candidate> candidates;
  bool all_known = true;
  for (std::size_t index = 0; index < configs.size(); ++index) {
    const auto& [id, settings, policy] = configs[index];
    const Result<PluginNode*> present = find(id);
    const Manifest* manifest = nullptr;
    if (present && (*present)->manifest() != nullptr &&
        (*present)->settings().use == settings.use) {
      manifest = (*present)->manifest();
    } else if (const Result<SharedManifest> peeked = manifests_.peek(settings); !peeked) {
      load_errors[index] = peeked.error();
    } else {
      manifest = peeked->get(); // the catalog keeps it
      all_known = all_known && (manifest != nullptr || policy.disabled);
    }
    const std::uint32_t reserve = settings.reserve.value_or(0);
    const std::uint32_t helper = policy.starts_on_demand ? 0 : descriptors_for_helpers(settings);
    candidates.push_back(with_services_of(
        settings, policy,
        {.id = id,
         .manifest = manifest,
         .needs = settings.needs,
         .required = policy.required,
         .disabled = policy.disabled,
         .reserve = settings.isolated() ? helper : reserve,
         .claims = present ? (*present)->claims : std::span<const ServiceClaim>()}));
  }
  const Plan plan = make_plan(candidates, host_services_, parts_.shared.budget.terms);
  for (std::size_t index = 0; index < configs.size(); ++index) {
    const Rare<Cause>& plan_error = plan.plugins[index].error;
    std::optional<Error> error = load_errors[index];
    if (configs[index].policy.disabled) {
      error = configs[index].policy.disabled_by_operator
                  ? Error{BH_ERROR_CONFIG, "an operator has disabled it", "enable it"}
                  : Error{BH_ERROR_CONFIG, "it is disabled"};
    } else if (!error && plan_error &&
               (all_known || plan_error->code != CauseCode::missing_provider)) {
      error = plan_error->error;
    }
    if (error && plan.plugins[index].required) {
      return Error{
          BH_ERROR_CONFIG,
          fmt::format("the required plugin {} could not run: {}", configs[index].id, error->reason),
          error->fix};
    }
  }
  return {};
}

std::vector<Candidate> Supervisor::present_candidates() const {
  std::vector<Candidate> candidates;
  candidates.reserve(plugins_.size());
  for (const PluginNode* plugin : plugins_) {
    candidates.push_back(as_candidate(*plugin));
  }
  return candidates;
}

Result<void> Supervisor::check_fit(const PluginNode& plugin,
                                   const std::optional<PluginConfig>& entry,
                                   const Manifest& manifest) const {
  if (manifest.id != plugin.manifest()->id) {
    return Error{
        BH_ERROR_CONFLICT,
        fmt::format("it is the plugin `{}`, and not `{}`", manifest.id, plugin.manifest()->id),
        "restart the entry if that is meant"};
  }
  std::vector<Candidate> candidates = present_candidates();
  const auto place =
      static_cast<std::size_t>(std::ranges::find(plugins_, &plugin) - plugins_.begin());
  if (entry) {
    candidates[place] = with_services_of(entry->settings, entry->policy, candidates[place]);
    candidates[place].needs = entry->settings.needs;
    candidates[place].required = entry->policy.required;
  }
  candidates[place].manifest = &manifest;
  const Plan plan = make_plan(candidates, host_services_, parts_.shared.budget.terms, safe_mode_);
  for (std::size_t index = 0; index < plugins_.size(); ++index) {
    if (const Rare<Cause>& cause = plan.plugins[index].error;
        cause && !plugins_[index]->plan_error && !plugins_[index]->off()) {
      return Error{cause->error.status,
                   fmt::format("{} could not run: {}", plugins_[index]->id(), cause->error.reason),
                   cause->error.fix};
    }
  }
  for (const auto& [provider, optional] : plan.plugins[place].needs) {
    if (!optional && plugins_[provider]->availability() != Availability::up) {
      return Error{BH_ERROR_UNAVAILABLE,
                   fmt::format("it needs {}, which is not up", plugins_[provider]->id())};
    }
  }
  return {};
}

// Takes the removed plugins that have stopped out of the graph, and frees all but the last few.
void Supervisor::retire_removed() {
  const auto has_left = [](const PluginNode* plugin) {
    return plugin->membership == Membership::removed && is_unloaded(plugin->stage()) &&
           plugin->replacements_.empty() && plugin->changes.empty() && !plugin->manifest_query_;
  };
  const auto left = std::stable_partition(plugins_.begin(), plugins_.end(), std::not_fn(has_left));
  order_.clear();
  for (auto count = plugins_.end() - left; count != 0; --count) {
    parts_.shared.log.set_level_of(plugins_.back()->id(), 0);
    retired_.emplace_back() = std::move(by_id_.extract(plugins_.back()->id()).mapped());
    static_cast<Link<PluginNode>&>(*plugins_.back()).unlink();
    plugins_.pop_back();
  }
  // Calls that were on their way to one may still wait in its queue, to be refused.
  while (retired_.size() > retired_plugins_kept && retired_.front()->queue.empty()) {
    retired_.pop_front();
  }
}

void Supervisor::replan() {
  planned_ = true;
  plan_is_complete_ = shutting_down_ || !any(Condition::unknown);
  if (shutting_down_) {
    return;
  }
  for (PluginNode* plugin : plugins_) {
    plugin->needs.clear();
    plugin->dependents.clear();
    plugin->alternatives.clear();
    plugin->live_dependents_ = plugin->live_optional_dependents_ = 0;
  }
  usual_providers_.reset();
  retire_removed();
  reconfigured_.clear();
  std::ranges::copy_if(plugins_, std::back_inserter(reconfigured_),
                       [](const PluginNode* plugin) { return plugin->next_settings != nullptr; });
  Budget& budget = parts_.shared.budget;
  Plan plan = make_plan(present_candidates(), host_services_, budget.terms, safe_mode_);

  unreserved_ = plan.unreserved;
  std::uint32_t for_helpers = 0;
  for (const std::uint32_t index : plan.order) {
    PluginNode& plugin = *order_.emplace_back(plugins_[index]);
    adopt_plan(plugin, plan.plugins[index]);
    for_helpers += plugin.planned_.helper == HelperGrant::granted
                       ? descriptors_for_helpers(plugin.settings())
                       : 0;
    review(plugin);
  }
  budget.ledger.set_quota(helper_quota(), for_helpers, budget.ledger.budget());
  if (plan_is_complete_) {
    manifests_.store_cache();
    claim_store_.store();
  }
}

void Supervisor::adopt_plan(PluginNode& plugin, Planned& planned) {
  PluginNode::AsPlanned& result = plugin.planned_;
  result.manifest_edition = plugin.manifest_edition();
  result.awaits_manifests = !plan_is_complete_ && must_await_manifests(plugin.waits_for_, planned);
  // A manifest that is not known yet may be what makes it required.
  plugin.required = planned.required || (plugin.required && !plan_is_complete_);
  if (plan_is_complete_) {
    plugin.waits_for_ = WaitsFor::required_needs;
    if (plugin.membership != Membership::removed) {
      plugin.membership =
          safe_mode_ && !planned.required ? Membership::left_out_by_safe_mode : Membership::listed;
    }
  }
  const bool wanted = !plugin.off() && !has_failed_for_good(plugin.stage());
  result.has_reserve = wanted && planned.has_reserve;
  result.helper = HelperGrant::undecided;
  if (plugin.needs_helper() && wanted) {
    result.helper = planned.has_reserve ? HelperGrant::granted : HelperGrant::denied;
  }
  if (result.awaits_manifests && result.helper != HelperGrant::denied) {
    planned.error.reset(); // it may not hold once they are known
  }
  if (planned.error && !plugin.plan_error && wanted) {
    plugin.journal().add(BH_LOG_ERROR, "plugin_failed", plugin.id(), planned.error->error.reason);
  }
  plugin.plan_error = std::move(planned.error);
  if (plan_is_complete_ && plugin.manifest() != nullptr) {
    plugin.claims = std::move(planned.claims);
    if (!plugin.settings().is_built_in()) { // a built-in plugin cannot go missing
      claim_store_.set(plugin.id(), plugin.claims);
    }
  }
  // Its read in a helper may have failed for a reason that does not hold in its own place.
  if (plan_is_complete_ && planned.required && std::exchange(plugin.is_on_probation_, false)) {
    plugin.starts_anew_ = true;
    planned_ = false;
  }
  connect(plugin, planned);
  set_quota(plugin);
  if (const std::uint64_t digest = digest_of_plan(plugin);
      std::exchange(result.digest, digest) != digest) {
    changes_.follow_plan(plugin);
  }
}

void Supervisor::connect(PluginNode& plugin, const Planned& planned) {
  for (const auto& [to, optional] : planned.needs) {
    PluginNode& provider = *plugins_[to];
    plugin.needs.push_back({&provider, optional});
    provider.dependents.push_back({&plugin, optional});
    if (plugin.assessment_.has(Condition::live)) {
      ++(optional ? provider.live_optional_dependents_ : provider.live_dependents_);
    }
  }
  for (const std::vector<std::uint32_t>& providers : planned.alternatives) {
    std::ranges::transform(providers, std::back_inserter(plugin.alternatives.emplace_back()),
                           [this](std::uint32_t index) { return plugins_[index]; });
  }
}

void Supervisor::set_quota(PluginNode& plugin) {
  const bool reserves = plugin.planned_.has_reserve && !plugin.placement.is_in_helper();
  parts_.shared.budget.ledger.set_quota(plugin.quota, reserves ? plugin.wanted_reserve() : 0,
                                        plugin.wanted_limit());
}

// A restart or a start on demand mostly brings the manifest that the plan has already.
void Supervisor::manifest_arrived(PluginNode& plugin) {
  const PluginNode::AsPlanned& planned = plugin.planned_;
  if (!plugin.assessment_.has(Condition::unknown) && planned.has_reserve &&
      planned.manifest_edition == plugin.manifest_edition()) {
    return set_quota(plugin);
  }
  plan_is_complete_ = false;
  planned_ = planned_ && plugin.waits_for_ == WaitsFor::any_manifest;
}

void Supervisor::place(PluginNode& plugin) {
  const bool was_in_helper = plugin.placement.is_in_helper();
  placer_.place(plugin);
  if (plugin.placement.is_in_helper() != was_in_helper) {
    plugin.planned_.has_reserve = false;
    plugin.planned_.helper = HelperGrant::undecided;
  }
}

// Only when descriptors are short does it take a plan to say who gets them.
void Supervisor::grant_helper(PluginNode& plugin) {
  const std::uint32_t needed = descriptors_for_helpers(plugin.settings());
  if (!planned_ || !plugin.planned_.has_reserve || unreserved_ < needed) {
    planned_ = false;
    return;
  }
  unreserved_ -= needed;
  plugin.planned_.helper = HelperGrant::granted;
  Ledger& ledger = parts_.shared.budget.ledger;
  ledger.set_quota(helper_quota(), helper_quota().reserve() + needed, ledger.budget());
}

} // namespace bulkhead
