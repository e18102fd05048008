// What alters the supervisor's graph: a config, an order from the host, a newly loaded manifest.
#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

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
  candidate.sandbox = settings.sandbox ? &*settings.sandbox : nullptr;
  return candidate;
}

// An isolated plugin's own descriptors are in its helper's table.
std::uint32_t reserve_in_host(const PluginNode& plugin) {
  if (!plugin.isolated()) {
    return plugin.wanted_reserve();
  }
  return plugin.needs_helper() ? descriptors_per_helper : 0;
}

Candidate as_candidate(const PluginNode& plugin, bool unknown) {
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
       .has_helper = plugin.needs_helper() && plugin.helper_grant == HelperGrant::granted &&
                     !is_unloaded(stage),
       .unknown = unknown,
       .claims = plugin.claims,
       .standing = plugin.membership == Membership::removed ? Standing::gone : Standing::listed});
}

// Whether `user` cannot run without `provider`.
bool depends_on(const PluginNode::Dependency& user, const PluginNode& provider) {
  const auto is_last_of = [&](const std::vector<PluginNode*>& providers) {
    return std::ranges::count(providers, &provider) != 0 &&
           std::ranges::all_of(providers, [&](const PluginNode* each) {
             return each == &provider || each->off() ||
                    each->availability() == Availability::absent;
           });
  };
  return !user.optional || std::ranges::any_of(user.other->alternatives, is_last_of);
}

bool must_await_manifests(WaitsFor waits_for, const Planned& planned) {
  return waits_for == WaitsFor::any_manifest || planned.lacks_service ||
         (waits_for == WaitsFor::optional_needs && planned.lacks_optional_service);
}

} // namespace

Result<void> Supervisor::add_host_service(const Provided& service, Party& host, void* self) {
  if (std::ranges::count(host_services_, service.name, &Provided::name) != 0) {
    return Error{BH_ERROR_EXISTS, fmt::format("the host provides `{}` already", service.name)};
  }
  parts_.services.offer(host_services_.emplace_back(service), host, self);
  return {};
}

void Supervisor::apply(std::vector<PluginConfig> configs) {
  std::vector<PluginNode*> before = std::exchange(plugins_, {});
  std::unordered_set<const PluginNode*> kept;
  by_id_.reserve(configs.size());
  parts_.shared.compartments.reserve(configs.size());
  for (PluginConfig& config : configs) {
    const Ranking ranking{config.policy.rank, static_cast<std::uint32_t>(plugins_.size() + 1)};
    const auto found = by_id_.find(config.id);
    if (found == by_id_.end()) {
      auto made = std::make_unique<PluginNode>(*this, parts_, std::move(config));
      welcome(*made);
      made->offers().set_ranking(ranking);
      const std::string_view id = made->id();
      plugins_.push_back(by_id_.emplace(id, std::move(made)).first->second.get());
      continue;
    }
    PluginNode& plugin = *plugins_.emplace_back(found->second.get());
    kept.insert(&plugin);
    if (plugin.membership == Membership::removed) {
      plugin.membership = Membership::listed;
    }
    plugin.next_settings.reset();
    if (plugin.settings() != config.settings) {
      plugin.next_settings = std::make_unique<PluginSettings>(std::move(config.settings));
    }
    // Whoever turns a plugin off and on again wants it tried again.
    plugin.restart_requested = plugin.restart_requested || config.policy.disabled;
    // So does whoever changes the deadline of a start that has not succeeded.
    if (plugin.policy.start_timeout_ms != config.policy.start_timeout_ms &&
        plugin.stage() != Stage::running) {
      plugin.restart_requested = true;
    }
    if (plugin.policy.log_level != config.policy.log_level) {
      plugin.set_log_level(config.policy.log_level);
    }
    plugin.policy = std::move(config.policy);
    plugin.offers().set_ranking(ranking);
  }
  for (PluginNode* plugin : before) {
    if (!kept.contains(plugin)) {
      plugin->membership = Membership::removed;
      plugin->restart_requested = true;
      plugins_.push_back(plugin); // until it has stopped
    }
  }
  planned_ = false;
  review_all();
}

void Supervisor::welcome(PluginNode& plugin) {
  plugin.set_log_level(plugin.policy.log_level);
  decide_probation(plugin);
  plugin.claims = claim_store_.find(plugin.id());
  // It will never be loaded, but what a built-in plugin provides is known anyway.
  if (plugin.claims.empty() && (plugin.settings().held_back || plugin.policy.disabled)) {
    const Result<SharedManifest> built_in = placement_.peek_manifest(plugin.settings());
    for (const Provided& service :
         built_in&&* built_in ? (*built_in)->provides : std::vector<Provided>()) {
      plugin.claims.push_back({service.name, (service.flags & BH_SERVICE_SHARED) != 0});
    }
  }
}

void Supervisor::decide_probation(PluginNode& plugin) const {
  plugin.is_on_probation = safe_mode_ && !plugin.policy.required && !plugin.settings().path.empty();
  if (plugin.is_on_probation && plugin.membership == Membership::left_out_by_safe_mode) {
    plugin.membership = Membership::listed; // its new library may provide what is needed
  }
}

std::vector<PluginConfig> Supervisor::present_entries() const {
  std::vector<PluginConfig> entries;
  for (const PluginNode* plugin : plugins_) {
    if (plugin->membership != Membership::removed) {
      entries.push_back({plugin->id(),
                         plugin->next_settings ? *plugin->next_settings : plugin->settings(),
                         plugin->policy});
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
    } else if (const Result<SharedManifest> peeked = placement_.peek_manifest(settings); !peeked) {
      load_errors[index] = peeked.error();
    } else {
      manifest = peeked->get(); // the catalog keeps it
      all_known = all_known && (manifest != nullptr || policy.disabled);
    }
    const std::uint32_t reserve = settings.reserve.value_or(0);
    const std::uint32_t helper = policy.starts_on_demand ? 0 : descriptors_per_helper;
    candidates.push_back(with_services_of(
        settings, policy,
        {.id = id,
         .manifest = manifest,
         .needs = settings.needs,
         .required = policy.required,
         .disabled = policy.disabled,
         .reserve = settings.isolated ? helper : reserve,
         .claims = present ? (*present)->claims : std::span<const ServiceClaim>()}));
  }
  const Plan plan = make_plan(candidates, host_services_, parts_.shared.budget.terms);
  for (std::size_t index = 0; index < configs.size(); ++index) {
    const std::optional<Cause>& plan_error = plan.plugins[index].error;
    std::optional<Error> error = load_errors[index];
    if (configs[index].policy.disabled) {
      error = Error{BH_ERROR_CONFIG, "it is disabled"};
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

Result<PluginNode*> Supervisor::find(std::string_view id) const {
  const auto found = by_id_.find(id);
  if (found == by_id_.end() || found->second->membership == Membership::removed) {
    return Error{BH_ERROR_NOT_FOUND, fmt::format("the config has no plugin `{}`", id)};
  }
  return found->second.get();
}

Result<void> Supervisor::set_disabled(std::string_view id, bool disabled) {
  const Result<PluginNode*> found = find(id);
  if (!found) {
    return found.error();
  }
  PluginNode& plugin = **found;
  const auto depends = [&](const PluginNode::Dependency& edge) {
    return edge.other->required && depends_on(edge, plugin);
  };
  if (const auto user = std::ranges::find_if(plugin.dependents, depends);
      disabled && user != plugin.dependents.end()) {
    return Error{BH_ERROR_STATE,
                 fmt::format("the required plugin {} needs {}", user->other->id(), id),
                 "disable that one first"};
  }
  plugin.restart_requested =
      plugin.restart_requested || disabled || has_failed_for_good(plugin.stage());
  plugin.policy.disabled = disabled;
  planned_ = false;
  review(plugin);
  return {};
}

Result<void> Supervisor::restart(std::string_view id) {
  const Result<PluginNode*> found = find(id);
  if (!found) {
    return found.error();
  }
  if ((*found)->off()) {
    return Error{BH_ERROR_STATE, fmt::format("{} is disabled", id), "enable it"};
  }
  (*found)->restart_requested = true;
  demand(**found);
  if ((*found)->hold() == Hold::restart) {
    (*found)->set_holding(true); // so that no later call reaches the instance that is leaving
  }
  review(**found);
  return {};
}

Result<void> Supervisor::upgrade(std::string_view id, std::function<void(Result<void>)> done) {
  const Result<PluginNode*> found = find(id);
  if (!found) {
    return found.error();
  }
  PluginNode& plugin = **found;
  if (!plugin.isolated()) {
    return Error{
        BH_ERROR_UNSUPPORTED,
        fmt::format(
            "{} runs in the host's process, where its old code stays loaded until the host ends",
            id),
        "give it `isolation: process` and reload, which loads the new library in a helper"};
  }
  if (plugin.upgrade) {
    return Error{BH_ERROR_BUSY, fmt::format("{} is being upgraded already", id), "wait for that",
                 true};
  }
  if (plugin.stage() != Stage::running || plugin.wish() != Wish::run || shutting_down_) {
    return Error{BH_ERROR_STATE, fmt::format("{} does not run, so it has nothing to hand over", id),
                 "restart it, which loads the new library too"};
  }
  plugin.upgrade =
      std::make_unique<Upgrade>(plugin, placement_.isolator(),
                                Upgrade::Hooks{[this, &plugin] { review(plugin); },
                                               [this, &plugin](const Manifest& next) {
                                                 return check_new_manifest(plugin, next);
                                               },
                                               std::move(done)});
  review(plugin);
  return {};
}

std::vector<Candidate> Supervisor::present_candidates() const {
  std::vector<Candidate> candidates;
  candidates.reserve(plugins_.size());
  for (const PluginNode* plugin : plugins_) {
    candidates.push_back(as_candidate(*plugin, plugin->assessment_.has(Condition::unknown)));
  }
  return candidates;
}

// With this manifest in place of its own, every plugin that can run now must still be able to.
Result<void> Supervisor::check_new_manifest(const PluginNode& plugin,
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
  candidates[place].manifest = &manifest;
  const Plan plan = make_plan(candidates, host_services_, parts_.shared.budget.terms, safe_mode_);
  for (std::size_t index = 0; index < plugins_.size(); ++index) {
    if (const std::optional<Cause>& cause = plan.plugins[index].error;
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
           !plugin->upgrade;
  };
  const auto left = std::stable_partition(plugins_.begin(), plugins_.end(), std::not_fn(has_left));
  order_.clear();
  for (auto count = plugins_.end() - left; count != 0; --count) {
    parts_.shared.log.set_level_of(plugins_.back()->id(), 0);
    retired_.emplace_back() = std::move(by_id_.extract(plugins_.back()->id()).mapped());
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
  retire_removed();
  reconfigured_.clear();
  std::ranges::copy_if(plugins_, std::back_inserter(reconfigured_),
                       [](const PluginNode* plugin) { return plugin->next_settings != nullptr; });
  Budget& budget = parts_.shared.budget;
  Plan plan = make_plan(present_candidates(), host_services_, budget.terms, safe_mode_);

  std::uint32_t helpers = 0;
  for (const std::uint32_t index : plan.order) {
    PluginNode& plugin = *order_.emplace_back(plugins_[index]);
    adopt_plan(plugin, plan.plugins[index]);
    helpers += plugin.helper_grant == HelperGrant::granted ? 1 : 0;
    review(plugin);
  }
  budget.ledger.set_quota(placement_.helper_quota(), helpers * descriptors_per_helper,
                          budget.ledger.budget());
  if (plan_is_complete_) {
    placement_.manifests.store();
    claim_store_.store();
  }
}

void Supervisor::adopt_plan(PluginNode& plugin, Planned& planned) {
  plugin.awaits_manifests = !plan_is_complete_ && must_await_manifests(plugin.waits_for, planned);
  // A manifest that is not known yet may be what makes it required.
  plugin.required = planned.required || (plugin.required && !plan_is_complete_);
  if (plan_is_complete_) {
    plugin.waits_for = WaitsFor::required_needs;
    if (plugin.membership != Membership::removed) {
      plugin.membership =
          safe_mode_ && !planned.required ? Membership::left_out_by_safe_mode : Membership::listed;
    }
  }
  const bool wanted = !plugin.off() && !has_failed_for_good(plugin.stage());
  plugin.helper_grant = HelperGrant::undecided;
  if (plugin.needs_helper() && wanted) {
    plugin.helper_grant = planned.has_reserve ? HelperGrant::granted : HelperGrant::denied;
  }
  if (plugin.awaits_manifests && plugin.helper_grant != HelperGrant::denied) {
    planned.error.reset(); // it may not hold once they are known
  }
  if (planned.error && !plugin.plan_error && wanted) {
    plugin.journal().add(BH_LOG_ERROR, "plugin_failed", plugin.id(), planned.error->error.reason);
  }
  plugin.plan_error = std::move(planned.error);
  if (plan_is_complete_ && plugin.manifest() != nullptr) {
    plugin.claims = std::move(planned.claims);
    if (!plugin.settings().path.empty()) { // a built-in plugin cannot go missing
      claim_store_.set(plugin.id(), plugin.claims);
    }
  }
  // Its read in a helper may have failed for a reason that does not hold in its own place.
  if (plan_is_complete_ && planned.required && std::exchange(plugin.is_on_probation, false)) {
    plugin.restart_requested = true;
    planned_ = false;
  }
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
  const bool reserves = wanted && planned.has_reserve && !plugin.isolated();
  parts_.shared.budget.ledger.set_quota(plugin.quota, reserves ? plugin.wanted_reserve() : 0,
                                        plugin.wanted_limit());
}

} // namespace bulkhead
