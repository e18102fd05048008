// What is asked of one plugin: by the host, by a caller, or by the evidence against it.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <iterator>

#include "supervisor/supervisor.hpp"

namespace bulkhead {
namespace {

constexpr std::size_t most_changes_of_a_plugin = 256;
constexpr std::size_t most_upgrades_of_a_plugin = 8;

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

std::vector<std::string> services_of(const PluginNode& plugin) {
  std::vector<std::string> services;
  std::ranges::transform(plugin.claims, std::back_inserter(services), &ServiceClaim::service);
  if (plugin.manifest() != nullptr) {
    std::ranges::transform(plugin.manifest()->provides, std::back_inserter(services),
                           &Provided::name);
  }
  return services;
}

// For a plugin whose library was never read, as when it has been disabled since the boot: its id,
// the name of its file, and `@id`, which stands for any service with that ending.
std::array<std::string, 3> likely_addresses_of(const PluginNode& plugin) {
  const std::string& use = plugin.settings().use;
  const std::string file = use.substr(use.find_last_of("/\\") + 1);
  return {plugin.id(), file.substr(0, file.find('.')), "@" + plugin.id()};
}

// Null if its state does not explain why it takes no calls.
const char* state_for_callers(const PluginNode& plugin) {
  switch (plugin.state()) {
  case ReportedState::disabled: return "is disabled";
  case ReportedState::failed: return "has failed";
  case ReportedState::stopped: return "has stopped";
  case ReportedState::waiting: return "is waiting for a plugin that it needs";
  case ReportedState::starting:
    return plugin.explain() ? "has failed, and is still being retried" : "is starting";
  default: return nullptr;
  }
}

} // namespace

Result<PluginNode*> Supervisor::find(std::string_view id) const {
  const auto found = by_id_.find(id);
  if (found == by_id_.end() || found->second->membership == Membership::removed) {
    return Error{BH_ERROR_NOT_FOUND, fmt::format("the config has no plugin `{}`", id)};
  }
  return found->second.get();
}

// Plans are rare and failed calls need not be, so the index is made on first use after each plan.
const PluginNode* Supervisor::find_usual_provider(std::string_view address) {
  if (!usual_providers_) {
    std::map<std::string, const PluginNode*, std::less<>> index;
    for (const PluginNode* plugin : plugins_) {
      for (const std::string& service : services_of(*plugin)) {
        index.try_emplace(service, plugin);
        index.try_emplace(service + "@" + plugin->id(), plugin);
      }
    }
    for (const PluginNode* plugin : plugins_) {
      if (plugin->manifest() == nullptr && plugin->claims.empty()) {
        for (const std::string& guess : likely_addresses_of(*plugin)) {
          index.try_emplace(guess, plugin);
        }
      }
    }
    usual_providers_ = std::move(index);
  }
  auto found = usual_providers_->find(address);
  for (std::size_t at = address.find('@');
       found == usual_providers_->end() && at != std::string_view::npos;
       at = address.find('@', at + 1)) {
    found = usual_providers_->find(address.substr(at));
  }
  return found != usual_providers_->end() && found->second->membership != Membership::removed
             ? found->second
             : nullptr;
}

// Any caller may read this, also one in a sandbox, so it has the state and not the cause.
std::string Supervisor::explain_absence(std::string_view address) {
  const PluginNode* const plugin = find_usual_provider(address);
  const char* const state = plugin != nullptr ? state_for_callers(*plugin) : nullptr;
  return state != nullptr ? fmt::format("the plugin {} {}", plugin->id(), state) : "";
}

// A plugin that is changed during the boot is a part of the boot again.
void Supervisor::wait_for(Change& change, PluginNode& plugin) {
  changes_.wait_for(change, plugin);
  if (Change* const boot = changes_.boot()) {
    changes_.wait_for(*boot, plugin);
  }
  review(plugin);
}

Result<void> Supervisor::check_request(ChangeKind kind, const PluginNode& plugin) {
  if (kind == ChangeKind::restart && plugin.off()) {
    return Error{BH_ERROR_STATE, fmt::format("{} is disabled", plugin.id()), "enable it"};
  }
  const auto depends = [&](const PluginNode::Dependency& edge) {
    return edge.other->required && depends_on(edge, plugin);
  };
  if (const auto user = std::ranges::find_if(plugin.dependents, depends);
      kind == ChangeKind::disable && user != plugin.dependents.end()) {
    return Error{BH_ERROR_STATE,
                 fmt::format("the required plugin {} needs {}", user->other->id(), plugin.id()),
                 "disable that one first"};
  }
  return {};
}

Result<void> Supervisor::request(ChangeKind kind, std::string_view id, Change::Done done) {
  const Result<PluginNode*> found = find(id);
  if (Result<void> allowed = found ? check_request(kind, **found) : found.error(); !allowed) {
    return allowed;
  }
  PluginNode& plugin = **found;
  if (done && plugin.changes.size() >= most_changes_of_a_plugin) {
    return Error{BH_ERROR_BUSY, fmt::format("256 changes wait for {} already", id),
                 "wait for those", true};
  }
  // A request whose result nobody wants needs no second change of its kind.
  const auto same =
      done ? plugin.changes.end() : std::ranges::find(plugin.changes, kind, &Change::kind);
  Change& change =
      same != plugin.changes.end() ? **same : changes_.begin(kind, plugin.id(), std::move(done));
  if (kind == ChangeKind::restart) {
    plugin.tries_its_file = true;
    start_anew(plugin, change);
    demand(plugin);
    return {};
  }
  wait_for(change, plugin);
  const bool disables = kind == ChangeKind::disable;
  // Whoever turns a plugin off and on again, or enables one that has failed, wants it tried again.
  if (disables || has_failed_for_good(plugin.stage()) || plugin.setback() == Setback::overdue) {
    plugin.starts_anew_ = plugin.tries_its_file = true;
  }
  plugin.policy.disabled_by_operator =
      disables && (!plugin.policy.disabled || plugin.policy.disabled_by_operator);
  plugin.policy.disabled = disables;
  planned_ = false;
  return {};
}

void Supervisor::start_anew(PluginNode& plugin, Change& change) {
  wait_for(change, plugin);
  plugin.starts_anew_ = true;
  if (plugin.hold() == Hold::restart && plugin.replacement() == nullptr) {
    plugin.set_holding(true); // so that no later call reaches the instance that is leaving
  }
}

Result<void> Supervisor::upgrade(std::string_view id, std::optional<PluginConfig> entry,
                                 Change::Done done) {
  const Result<PluginNode*> found = find(id);
  if (Result<void> possible = found ? check_upgrade(**found, entry) : found.error(); !possible) {
    return possible;
  }
  PluginNode& plugin = **found;
  if (plugin.replacements_.size() >= most_upgrades_of_a_plugin) {
    return Error{BH_ERROR_BUSY, fmt::format("8 upgrades of {} wait for their turn already", id),
                 "wait for those", true};
  }
  if (shutting_down_) {
    return nothing_to_upgrade(plugin);
  }
  if (entry && entry->policy.disabled) {
    return Error{BH_ERROR_CONFIG,
                 fmt::format("the new entry of {} has `disabled: true`, and an upgrade cannot stop "
                             "a plugin",
                             id),
                 "remove `disabled` from the entry; or to stop the plugin, reload"};
  }
  Change& change = changes_.begin(ChangeKind::upgrade, plugin.id(), std::move(done));
  review(plugin);
  try {
    plugin.replacements_.emplace_back(*this, plugin, change, std::move(entry));
  } catch (const std::bad_alloc&) {
    change.result = Error{BH_ERROR_MEMORY};
  }
  return {};
}

void Supervisor::demand(PluginNode& plugin) {
  if ((plugin.awaits_demand() || plugin.demand_ == PluginNode::Demand::ending) &&
      !plugin.is_on_probation_) {
    plugin.demand_ = PluginNode::Demand::starting;
    review(plugin);
  }
}

void Supervisor::watch_for_idleness(PluginNode& plugin) {
  const std::uint32_t timeout_ms = plugin.policy.idle_timeout_ms;
  if (timeout_ms == BH_FOREVER || !plugin.policy.starts_on_demand ||
      plugin.stage() != Stage::running) {
    plugin.idle_watch_.reset();
  } else if (!plugin.idle_watch_ || plugin.idle_watch_->timeout_ms() != timeout_ms) {
    plugin.idle_watch_ =
        std::make_unique<IdleWatch>(plugin, timeout_ms, [this, &plugin] { stop_unused(plugin); });
  }
}

// It stops as for a restart, which only a call completes.
void Supervisor::stop_unused(PluginNode& plugin) {
  if (assess(situation_of(plugin)).progress != Progress::up || !plugin.policy.starts_on_demand ||
      !plugin.replacements_.empty() || !plugin.changes.empty() || plugin.self_report.loading) {
    return;
  }
  review(plugin);
  plugin.demand_ = PluginNode::Demand::ending;
  plugin.starts_anew_ = true;
  plugin.set_holding(true); // so that no later call reaches the instance that is leaving
}

void Supervisor::move_to_helper(PluginNode& plugin, std::string_view what) {
  if (!plugin.replacements_.empty()) {
    return;
  }
  placer_.record_harm(plugin, what);
  if (!is_live(plugin.stage()) || plugin.off() || shutting_down_) {
    return;
  }
  const bool is_up = assess(situation_of(plugin)).progress == Progress::up;
  review(plugin);
  Replacement& move = plugin.replacements_.emplace_back(
      *this, plugin, changes_.begin(ChangeKind::move, plugin.id()), std::nullopt);
  // At once, so that no call that waits in its queue does the same harm again.
  if (is_up && plugin.changes.empty()) {
    move.begin_move();
    plugin.set_holding(plugin.hold() != Hold::none);
  }
}

} // namespace bulkhead
