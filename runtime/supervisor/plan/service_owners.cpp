#include "supervisor/plan/service_owners.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <memory_resource>
#include <numeric>
#include <unordered_map>

#include "config/sandbox_keys.hpp"

namespace bulkhead {
namespace {

bool entry_shares(const Candidate& candidate, std::string_view service) {
  return std::ranges::count(candidate.shared, service) != 0;
}

bool sandbox_allows(const Candidate& candidate, std::string_view service) {
  return candidate.sandbox == nullptr || service == candidate.id ||
         entry_shares(candidate, service) || is_granted(candidate.sandbox->provides, service);
}

// It belongs to whoever has the first.
bool is_later_version(const Provided& service) {
  return VersionedAddress::parse(service.name).has_value();
}

// "store" of /opt/store.so.1
std::string_view library_stem(std::string_view path) {
  const std::string_view name = path.substr(path.find_last_of("/\\") + 1);
  return name.substr(0, name.find('.'));
}

class ServiceAssigner {
public:
  ServiceAssigner(std::span<const Candidate> candidates, std::span<const Provided> host_services)
      : candidates_(candidates), results_(candidates.size()), owners_(candidates.size(), &arena_) {
    for (const Provided& service : host_services) {
      add_owner(service.name, {nullptr, (service.flags & BH_SERVICE_SHARED) != 0, false});
    }
  }

  std::vector<Ownership> run() {
    const auto rank = [this](std::size_t index) {
      const Candidate& candidate = candidates_[index];
      return std::pair(candidate.standing, candidate.running ? 0 : candidate.required ? 1 : 2);
    };
    std::vector<std::size_t> order(candidates_.size());
    std::iota(order.begin(), order.end(), 0);
    if (!std::ranges::is_sorted(order, {}, rank)) {
      std::ranges::stable_sort(order, {}, rank);
    }
    for (auto first = order.begin(); first != order.end();) {
      const auto last = std::find_if(first, order.end(), [&](std::size_t index) {
        return candidates_[index].standing != candidates_[*first].standing;
      });
      for (const Round round : {Round::held, Round::own_name, Round::rest}) {
        std::for_each(first, last, [&](std::size_t index) { take_turn(index, round); });
      }
      first = last;
    }
    for (const std::size_t index : order) {
      refuse_what_its_sandbox_denies(index);
    }
    return std::move(results_);
  }

private:
  // Among plugins of one standing, each round goes before the next.
  enum class Round : std::uint8_t { held, own_name, rest };

  struct Owner {
    const Candidate* candidate; // null for the host
    bool is_shared;
    bool is_guessed; // from a name, since nothing better is known
  };

  // Among listed plugins the config's order decides, and not what a plugin is called.
  static Round round_of(const Candidate& candidate, std::string_view service) {
    if (candidate.has_held(service)) {
      return Round::held;
    }
    return candidate.standing != Standing::listed && service == candidate.id ? Round::own_name
                                                                             : Round::rest;
  }

  void take_turn(std::size_t index, Round round) {
    const Candidate& candidate = candidates_[index];
    if (candidate.manifest == nullptr) {
      return keep_services_for(candidate, round);
    }
    for (const Provided& service : candidate.manifest->provides) {
      if (!is_later_version(service) && round_of(candidate, service.name) == round &&
          sandbox_allows(candidate, service.name) && !refuse_if_taken(index, service)) {
        add_owner(service.name, {&candidate, shares(candidate, service), false});
        results_[index].claims.push_back({service.name, shares(candidate, service)});
      }
    }
  }

  void keep_services_for(const Candidate& candidate, Round round) {
    const auto keep = [&](std::string_view service, bool is_shared, bool is_guessed) {
      is_shared = is_shared || entry_shares(candidate, service);
      if (!service.empty() && round_of(candidate, service) == round &&
          !(is_guessed && candidate.has_held(service)) && sandbox_allows(candidate, service) &&
          rival_of(candidate, service, is_shared) == nullptr) {
        add_owner(service, {&candidate, is_shared, is_guessed});
      }
    };
    for (const ServiceClaim& claim : candidate.claims) {
      keep(claim.service, claim.is_shared, false);
    }
    for (const std::string& service : candidate.shared) {
      keep(service, true, false);
    }
    if (candidate.sandbox != nullptr) {
      for (const std::string& service : candidate.sandbox->provides) {
        keep(service, false, true);
      }
    }
    keep(candidate.id, false, true);
    if (candidate.claims.empty()) {
      keep(library_stem(candidate.library), false, true);
    }
  }

  static bool shares(const Candidate& candidate, const Provided& service) {
    return (service.flags & BH_SERVICE_SHARED) != 0 || entry_shares(candidate, service.name);
  }

  // Those who do not share come first, so that the search for a rival ends at the others.
  void add_owner(std::string_view service, const Owner& owner) {
    std::pmr::vector<Owner>& owners = owners_[service];
    owners.insert(owner.is_shared ? owners.end() : owners.begin(), owner);
  }

  // A guess gives way to a plugin that has had the service, or that the user has told to share it.
  [[nodiscard]] const Owner* rival_of(const Candidate& candidate, std::string_view service,
                                      bool is_shared) const {
    const auto found = owners_.find(service);
    if (found == owners_.end()) {
      return nullptr;
    }
    const bool beats_guesses = candidate.has_held(service) || entry_shares(candidate, service);
    for (const Owner& owner : found->second) {
      if (owner.is_shared && is_shared) {
        break;
      }
      if (owner.candidate != &candidate && !(owner.is_guessed && beats_guesses)) {
        return &owner;
      }
    }
    return nullptr;
  }

  // A service named `store@main` would get the calls that are addressed to the plugin `main`.
  [[nodiscard]] std::optional<std::string_view> addressee_of(const Candidate& candidate,
                                                             std::string_view service) const {
    for (std::size_t at = service.find('@'); at != std::string_view::npos;
         at = service.find('@', at + 1)) {
      const std::string_view id = service.substr(at + 1);
      if (id != candidate.id &&
          (id == BH_HOST_ID || std::ranges::count(candidates_, id, &Candidate::id) != 0)) {
        return id;
      }
    }
    return std::nullopt;
  }

  bool refuse_if_taken(std::size_t index, const Provided& service) {
    const Candidate& candidate = candidates_[index];
    if (const std::optional<std::string_view> other = addressee_of(candidate, service.name)) {
      refuse(index, CauseCode::duplicate_provider,
             {BH_ERROR_EXISTS,
              fmt::format("it provides the service `{}`, which is an address of {}", service.name,
                          *other),
              "remove it"});
      return true;
    }
    const Owner* const rival = rival_of(candidate, service.name, shares(candidate, service));
    if (rival != nullptr) {
      refuse(index, CauseCode::duplicate_provider, conflict_over(service.name, rival->candidate));
    }
    return rival != nullptr;
  }

  static Error conflict_over(const std::string& service, const Candidate* rival) {
    const std::string_view name = rival != nullptr ? rival->id : "the host";
    const auto reason = [&](std::string_view relation) {
      return fmt::format("it provides the service `{}`, which {}", service, relation);
    };
    if (rival != nullptr && rival->disabled) {
      return {BH_ERROR_EXISTS, reason(fmt::format("is kept for the disabled plugin {}", name)),
              "if it is meant to replace that plugin, give it an entry in the config"};
    }
    if (rival != nullptr && rival->manifest == nullptr) {
      return {BH_ERROR_EXISTS, reason(fmt::format("is kept for {} until that has loaded", name)),
              fmt::format("repair {}, or remove its entry", name)};
    }
    return {BH_ERROR_EXISTS, reason(fmt::format("{} provides already", name)),
            rival != nullptr
                ? fmt::format("remove one of the two, or give both `shared: [{}]`", service)
                : "remove it, or have the host and its entry both share that service"};
  }

  // Last, so that no fix advises a grant of what is another's.
  void refuse_what_its_sandbox_denies(std::size_t index) {
    const Candidate& candidate = candidates_[index];
    if (candidate.manifest == nullptr || candidate.sandbox == nullptr) {
      return;
    }
    SandboxGrants wanted;
    for (const Provided& service : candidate.manifest->provides) {
      if (!is_later_version(service) && !sandbox_allows(candidate, service.name) &&
          !refuse_if_taken(index, service)) {
        wanted.provides.push_back(service.name);
      }
    }
    if (wanted.provides.empty()) {
      return;
    }
    const std::string first = wanted.provides.front();
    wanted.provides.insert(wanted.provides.begin(), candidate.sandbox->provides.begin(),
                           candidate.sandbox->provides.end());
    const bool is_pattern = std::ranges::any_of(candidate.manifest->provides, [](const auto& each) {
      return each.name.find('*') != std::string::npos;
    });
    refuse(index, CauseCode::sandbox_failed,
           {BH_ERROR_DENIED,
            fmt::format("its sandbox does not let it provide the service `{}`", first),
            is_pattern ? "remove it"
                       : fmt::format("to grant that, put `{}` in its `sandbox`",
                                     line_that_grants(wanted, "provides", first))});
  }

  void refuse(std::size_t index, CauseCode code, Error error) {
    if (!results_[index].refusal) {
      results_[index].refusal = Cause{code, CausePhase::plan, std::move(error)};
    }
  }

  std::span<const Candidate> candidates_;
  std::vector<Ownership> results_;
  std::pmr::monotonic_buffer_resource arena_;
  std::pmr::unordered_map<std::string_view, std::pmr::vector<Owner>> owners_;
};

} // namespace

std::vector<Ownership> assign_services(std::span<const Candidate> candidates,
                                       std::span<const Provided> host_services) {
  return ServiceAssigner(candidates, host_services).run();
}

} // namespace bulkhead
