#include "supervisor/plan/plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <memory_resource>
#include <numeric>
#include <unordered_map>

#include "supervisor/plan/components.hpp"
#include "supervisor/plan/service_owners.hpp"
#include "text/words.hpp"

namespace bulkhead {
namespace {

constexpr std::uint32_t the_host = UINT32_MAX;

std::string version_range(const Need& need) {
  if (need.max_version == 0) {
    return fmt::format("{} or later", need.min_version);
  }
  return need.min_version == need.max_version
             ? std::to_string(need.min_version)
             : fmt::format("{} to {}", need.min_version, need.max_version);
}

class Planner {
public:
  Planner(std::span<const Candidate> candidates, bool safe_mode)
      : candidates_(candidates), safe_mode_(safe_mode), plugins_(candidates.size()), ids_(&arena_),
        offers_(candidates.size(), &arena_) {
    const bool names_ids = std::ranges::any_of(candidates, [](const Candidate& each) {
      return !each.needs.empty() || !each.wants.empty() ||
             (each.bind != nullptr && !each.bind->empty());
    });
    ids_.reserve(names_ids ? candidates.size() : 0);
    for (std::uint32_t index = 0; index < candidates.size(); ++index) {
      if (names_ids) {
        ids_.emplace(candidates[index].id, index);
      }
      incomplete_ = incomplete_ || candidates[index].unknown;
      if (candidates[index].manifest == nullptr) {
        unknown_.emplace_back(candidates[index].id);
      }
    }
  }

  void assign_providers(std::span<const Provided> host_services) {
    for (const Provided& service : host_services) {
      offers_[service.name].push_back({the_host, service.version});
    }
    std::vector<Ownership> owned = assign_services(candidates_, host_services);
    for (std::uint32_t index = 0; index < candidates_.size(); ++index) {
      plugins_[index].claims = std::move(owned[index].claims);
      plugins_[index].error = std::move(owned[index].refusal);
      if (candidates_[index].manifest != nullptr) {
        offer(index);
      }
    }
  }

  void connect() {
    for (std::uint32_t index = 0; index < candidates_.size(); ++index) {
      for (const std::string& id : candidates_[index].needs) {
        connect_id(index, id);
      }
      for (const std::string& id : candidates_[index].wants) {
        if (const auto found = ids_.find(id); found != ids_.end()) {
          add_edge(index, {found->second, true});
        }
      }
      if (candidates_[index].bind != nullptr) {
        for (const auto& [service, id] : *candidates_[index].bind) {
          connect_binding(index, service, id);
        }
      }
      if (candidates_[index].takes_credentials) {
        connect_service(index, {"credentials"});
      }
      if (const Manifest* manifest = candidates_[index].manifest) {
        for (const Need& need : manifest->needs) {
          connect_service(index, need);
        }
      }
    }
  }

  void mark_required() {
    std::vector<std::uint32_t> pending;
    for (std::uint32_t index = 0; index < candidates_.size(); ++index) {
      if (candidates_[index].required && !candidates_[index].disabled) {
        pending.push_back(index);
      }
    }
    while (!pending.empty()) {
      Planned& plugin = plugins_[pending.back()];
      pending.pop_back();
      if (!std::exchange(plugin.required, true)) {
        for (const Edge& edge : plugin.needs) {
          if (!edge.optional) {
            pending.push_back(edge.to);
          }
        }
      }
    }
  }

  // An optional need gives way. A cycle without one fails all who are in it.
  void break_cycles() {
    std::vector<std::uint32_t> component = number_components(plugins_);
    if (drop_edges_within(component, true)) {
      component = number_components(plugins_);
      drop_alternatives_in_cycles();
    }
    std::unordered_map<std::uint32_t, std::vector<std::string>> cycles;
    std::vector<std::uint32_t> caught;
    for (std::uint32_t index = 0; index < plugins_.size(); ++index) {
      const auto within = [&](const Edge& edge) { return component[edge.to] == component[index]; };
      if (std::ranges::any_of(plugins_[index].needs, within)) {
        cycles[component[index]].emplace_back(candidates_[index].id);
        caught.push_back(index);
      }
    }
    for (const std::uint32_t index : caught) {
      const std::vector<std::string>& members = cycles[component[index]];
      reject(index, CauseCode::dependency_cycle, BH_ERROR_CONFIG,
             members.size() == 1
                 ? members[0] + " needs itself, which is a cycle"
                 : "these plugins need each other in a cycle: " + join_names(members),
             "remove one of those needs");
    }
    drop_edges_within(component, false);
    order_ = ranked([&](std::uint32_t index) { return component[index]; });
  }

  void grant_reserves(const BudgetTerms& terms) {
    const auto rank = [this](std::uint32_t index) {
      const bool has_it = candidates_[index].running || candidates_[index].has_helper;
      return plugins_[index].required ? 0 : has_it ? 1 : 2;
    };
    std::uint32_t left = terms.budget();
    for (const std::uint32_t index : ranked(rank)) {
      const Candidate& candidate = candidates_[index];
      if (candidate.disabled || candidate.failed ||
          (plugins_[index].error && !candidate.isolated) ||
          (safe_mode_ && !incomplete_ && !plugins_[index].required)) {
        continue;
      }
      if (candidate.reserve <= left) {
        left -= candidate.reserve;
        plugins_[index].has_reserve = true;
        continue;
      }
      if (candidate.isolated) {
        reject(index, CauseCode::reserve_unavailable, BH_ERROR_QUOTA,
               fmt::format("the {} descriptors for its helper do not fit: the budget is {}, and "
                           "other plugins and their helpers have reserved {}",
                           candidate.reserve, terms.arithmetic(), terms.budget() - left),
               fmt::format("isolate fewer plugins, or {}", terms.remedy()));
        continue;
      }
      reject(index, CauseCode::reserve_unavailable, BH_ERROR_QUOTA,
             fmt::format("its reserve of {} descriptors does not fit: the budget is {}, other "
                         "plugins have reserved {}, and {} are left",
                         candidate.reserve, terms.arithmetic(), terms.budget() - left, left),
             fmt::format("lower its `fds.reserve`, or {}", terms.remedy()));
    }
    unreserved_ = left;
  }

  Plan take() { return {std::move(plugins_), std::move(order_), unreserved_}; }

private:
  struct Offer {
    std::uint32_t provider;
    std::uint32_t version;
  };

  template <class Rank> [[nodiscard]] std::vector<std::uint32_t> ranked(Rank rank) const {
    std::vector<std::uint32_t> indexes(candidates_.size());
    std::iota(indexes.begin(), indexes.end(), 0);
    if (!std::ranges::is_sorted(indexes, {}, rank)) {
      std::ranges::stable_sort(indexes, {}, rank);
    }
    return indexes;
  }

  [[nodiscard]] std::string_view name(std::uint32_t index) const {
    return index == the_host ? "the host" : candidates_[index].id;
  }

  void reject(std::uint32_t index, CauseCode code, bh_status status, std::string reason,
              std::string fix) {
    if (!plugins_[index].error) {
      plugins_[index].error =
          Cause{code, CausePhase::plan, {status, std::move(reason), std::move(fix)}};
    }
  }

  void offer(std::uint32_t index) {
    const Candidate& candidate = candidates_[index];
    for (const Provided& service : candidate.manifest->provides) {
      const std::optional<VersionedAddress> later = VersionedAddress::parse(service.name);
      const std::string_view claimed = later ? later->name : service.name;
      if (std::ranges::count(plugins_[index].claims, claimed, &ServiceClaim::service) != 0) {
        offers_[claimed].push_back({index, service.version});
      }
    }
    for (const std::string& service : candidate.shared) {
      if (!provides(index, service)) {
        reject(index, CauseCode::config_invalid, BH_ERROR_CONFIG,
               fmt::format("`shared` names the service `{}`, which it does not provide", service),
               "correct `shared`");
      }
    }
  }

  [[nodiscard]] bool provides(std::uint32_t index, const std::string& service) const {
    return std::ranges::count(candidates_[index].manifest->provides, service, &Provided::name) != 0;
  }

  void add_edge(std::uint32_t from, Edge edge) {
    std::vector<Edge>& needs = plugins_[from].needs;
    // A repeated edge is harmless, so a long list is not searched for it.
    const auto same =
        needs.size() < 64 ? std::ranges::find(needs, edge.to, &Edge::to) : needs.end();
    if (same == needs.end()) {
      needs.push_back(edge);
    } else {
      same->optional = same->optional && edge.optional;
    }
  }

  void connect_id(std::uint32_t index, const std::string& id) {
    if (const auto found = ids_.find(id); found != ids_.end()) {
      return add_edge(index, {found->second, false});
    }
    std::vector<std::string_view> ids;
    for (const Candidate& candidate : candidates_.first(std::min<std::size_t>(ids_.size(), 256))) {
      ids.push_back(candidate.id);
    }
    reject(index, CauseCode::missing_provider, BH_ERROR_NOT_FOUND,
           fmt::format("it needs the plugin `{}`, which is not in the config{}", id,
                       nearest_hint(id, ids, "the nearest id is")),
           "add that plugin or correct `needs`");
  }

  // A need of the service makes this edge a required one.
  void connect_binding(std::uint32_t index, const std::string& service, const std::string& id) {
    const auto found = ids_.find(id);
    if (found == ids_.end() ||
        (candidates_[found->second].manifest != nullptr && !provides(found->second, service))) {
      return reject(index, CauseCode::missing_provider, BH_ERROR_NOT_FOUND,
                    fmt::format("`bind` sends its calls of `{}` to {}, which {}", service, id,
                                found == ids_.end() ? "is not in the config"
                                                    : "does not provide that service"),
                    "correct `bind`");
    }
    add_edge(index, {found->second, true});
  }

  // The plugin that `bind` names for this service, if it names one of the config.
  [[nodiscard]] std::optional<std::uint32_t> bound_provider(std::uint32_t index,
                                                            const std::string& service) const {
    const auto* const bindings = candidates_[index].bind;
    if (bindings == nullptr || !bindings->contains(service)) {
      return std::nullopt;
    }
    const auto found = ids_.find(bindings->at(service));
    return found != ids_.end() ? std::optional(found->second) : std::nullopt;
  }

  void connect_providers(std::uint32_t index, std::vector<std::uint32_t> providers, bool optional) {
    optional = std::erase(providers, the_host) != 0 || optional;
    if (providers.size() > 1) {
      std::erase(providers, index);
    }
    // Safe mode starts what a required plugin needs, and one provider is enough.
    if (safe_mode_ && providers.size() > 1) {
      providers = {*std::ranges::max_element(providers, {}, [this](std::uint32_t each) {
        return std::pair(!candidates_[each].disabled, candidates_[each].rank);
      })};
    }
    for (const std::uint32_t provider : providers) {
      add_edge(index, {provider, optional || providers.size() > 1});
    }
    if (!optional && providers.size() > 1) {
      plugins_[index].alternatives.push_back(std::move(providers));
    }
  }

  // One that has provided the service before, or is named after it, and does not load. It is then
  // the root cause. Not in safe mode, where to be needed would get its library loaded.
  [[nodiscard]] std::optional<std::uint32_t> failed_provider_of(const std::string& service) const {
    if (safe_mode_) {
      return std::nullopt;
    }
    const auto found = std::ranges::find_if(candidates_, [&](const Candidate& each) {
      return each.manifest == nullptr && !each.disabled &&
             (each.claims.empty() ? each.id == service : each.has_held(service));
    });
    return found != candidates_.end()
               ? std::optional(static_cast<std::uint32_t>(found - candidates_.begin()))
               : std::nullopt;
  }

  void connect_service(std::uint32_t index, const Need& need) {
    const std::optional<std::uint32_t> bound = bound_provider(index, need.service);
    std::vector<std::uint32_t> fitting;
    const Offer* unfit = nullptr;
    if (const auto found = offers_.find(need.service); found != offers_.end()) {
      for (const Offer& offer : found->second) {
        if (bound && offer.provider != *bound) {
          continue;
        }
        if (!need.allows(offer.version)) {
          unfit = &offer;
        } else if (fitting.empty() || fitting.back() != offer.provider) {
          fitting.push_back(offer.provider);
        }
      }
    }
    if (bound && (unfit == nullptr || !fitting.empty())) {
      return add_edge(index, {*bound, need.optional}); // also if its manifest is not known
    }
    if (!fitting.empty()) {
      return connect_providers(index, std::move(fitting), need.optional);
    }
    if (unfit == nullptr && incomplete_) {
      (need.optional ? plugins_[index].lacks_optional_service : plugins_[index].lacks_service) =
          true;
      return;
    }
    if (need.optional) {
      return;
    }
    if (unfit != nullptr) {
      return reject(
          index, CauseCode::version_mismatch, BH_ERROR_UNSUPPORTED,
          fmt::format("it needs version {} of the service `{}`, and {} provides version {}",
                      version_range(need), need.service, name(unfit->provider), unfit->version),
          "install versions that match");
    }
    if (const std::optional<std::uint32_t> broken = failed_provider_of(need.service)) {
      return add_edge(index, {*broken, false});
    }
    reject(index, CauseCode::missing_provider, BH_ERROR_NOT_FOUND,
           fmt::format("it needs the service `{}`, which no plugin provides{}", need.service,
                       unknown_.empty()
                           ? ""
                           : fmt::format(" (not loaded, so unknown: {})", join_names(unknown_))),
           need.service == "credentials" ? "add the entry {id: credentials, use: credentials}"
                                         : "add a plugin that provides it");
  }

  // A provider whose edge has given way cannot be waited for.
  void drop_alternatives_in_cycles() {
    for (std::uint32_t index = 0; index < plugins_.size(); ++index) {
      Planned& plugin = plugins_[index];
      for (std::vector<std::uint32_t>& providers : plugin.alternatives) {
        std::erase_if(providers, [&](std::uint32_t provider) {
          return std::ranges::count(plugin.needs, provider, &Edge::to) == 0;
        });
      }
      if (std::erase(plugin.alternatives, std::vector<std::uint32_t>()) != 0) {
        reject(index, CauseCode::dependency_cycle, BH_ERROR_CONFIG,
               "every provider of a service that it needs also needs it, which is a cycle",
               "remove one of those needs");
      }
    }
  }

  bool drop_edges_within(const std::vector<std::uint32_t>& component, bool only_optional) {
    std::size_t dropped = 0;
    for (std::uint32_t index = 0; index < plugins_.size(); ++index) {
      dropped += std::erase_if(plugins_[index].needs, [&](const Edge& edge) {
        return component[edge.to] == component[index] && (edge.optional || !only_optional);
      });
    }
    return dropped != 0;
  }

  std::span<const Candidate> candidates_;
  const bool safe_mode_;
  std::vector<Planned> plugins_;
  std::vector<std::uint32_t> order_;
  std::pmr::monotonic_buffer_resource arena_;
  std::pmr::unordered_map<std::string_view, std::uint32_t> ids_; // empty if no entry names another
  std::pmr::unordered_map<std::string_view, std::pmr::vector<Offer>> offers_;
  std::vector<std::string> unknown_;
  bool incomplete_ = false;
  std::uint32_t unreserved_ = 0;
};

} // namespace

Plan make_plan(std::span<const Candidate> candidates, std::span<const Provided> host_services,
               const BudgetTerms& terms, bool safe_mode) {
  Planner planner(candidates, safe_mode);
  planner.assign_providers(host_services);
  planner.connect();
  planner.mark_required();
  planner.break_cycles();
  planner.grant_reserves(terms);
  return planner.take();
}

} // namespace bulkhead
