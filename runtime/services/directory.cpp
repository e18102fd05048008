#include "services/directory.hpp"

#include <algorithm>

namespace bulkhead {
namespace {

void insert_by_ranking(std::vector<Provider>& list, const Provider& provider) {
  const auto is_ahead = [&](const Provider& other) {
    return !provider.ranking.is_before(other.ranking);
  };
  list.insert(std::ranges::partition_point(list, is_ahead), provider);
}

} // namespace

void Directory::set(const std::string& service, const Provider& provider) {
  ++edition_;
  if (const std::optional<VersionedAddress> later = VersionedAddress::parse(service)) {
    later_versions_[std::string(later->name)].try_emplace(later->version, service);
  }
  auto [found, is_new] = providers_.try_emplace(service, 1, provider);
  if (!is_new) {
    is_new = std::erase_if(found->second, [&](const Provider& other) {
               return other.party == provider.party;
             }) == 0;
    insert_by_ranking(found->second, provider);
  }
  if (is_new && (provider.flags & BH_SERVICE_SHARED) != 0) {
    changed(service, *provider.party, true);
  }
}

void Directory::remove(const std::string& service, const Party& party) {
  const auto found = providers_.find(service);
  if (found == providers_.end()) {
    return;
  }
  const auto entry = std::ranges::find(found->second, &party, &Provider::party);
  if (entry == found->second.end()) {
    return;
  }
  ++edition_;
  const bool is_shared = (entry->flags & BH_SERVICE_SHARED) != 0;
  found->second.erase(entry);
  if (found->second.empty()) {
    if (const std::optional<VersionedAddress> later = VersionedAddress::parse(service)) {
      const auto versions = later_versions_.find(later->name);
      versions->second.erase(later->version);
      if (versions->second.empty()) {
        later_versions_.erase(versions);
      }
    }
    providers_.erase(found);
  }
  if (is_shared) {
    changed(service, party, false);
  }
}

void Directory::set_ranking(const std::string& service, const Party& party, Ranking ranking) {
  const auto found = providers_.find(service);
  if (found == providers_.end()) {
    return;
  }
  if (const auto entry = std::ranges::find(found->second, &party, &Provider::party);
      entry != found->second.end()) {
    Provider moved = *entry;
    moved.ranking = ranking;
    set(service, moved);
  }
}

Directory::Found Directory::find(std::string_view address, const Party& caller) const {
  Found found = find_offer(address, caller);
  if (found.provider == nullptr && default_.party != nullptr) {
    // A call that has come from the host must not be sent back there.
    found.provider = &caller == default_.party ? nullptr : &default_;
    found.depends_on_caller = true;
  }
  return found;
}

template <class Fits>
Directory::Found Directory::earliest_fitting(std::string_view service, const Provider& first,
                                             Fits fits) const {
  if (fits(first.version)) {
    return {&first, service, true};
  }
  const auto later = later_versions_.find(service);
  if (later == later_versions_.end()) {
    return {};
  }
  for (const auto& [version, name] : later->second) {
    const auto offers = providers_.find(name);
    if (offers == providers_.end() || !fits(version)) {
      continue;
    }
    if (const auto own = std::ranges::find(offers->second, first.party, &Provider::party);
        own != offers->second.end()) {
      return {&*own, offers->first, true};
    }
  }
  return {};
}

// A later version is reached only through the first, so whoever may provide that decides.
Directory::Found Directory::find_version(const VersionedAddress& address,
                                         const Party& caller) const {
  const auto found = providers_.find(address.name);
  Found best;
  if (found == providers_.end()) {
    return best;
  }
  for (const Provider& first : found->second) {
    if (address.provider.empty() ? best.provider == nullptr || first.party == &caller
                                 : first.party->id() == address.provider.substr(1)) {
      const Found offer = earliest_fitting(
          address.name, first, [&](std::uint32_t version) { return version >= address.version; });
      best = offer.provider != nullptr ? offer : best;
    }
  }
  return best;
}

Directory::Found Directory::find_offer(std::string_view address, const Party& caller) const {
  if (const std::optional<VersionedAddress> versioned = VersionedAddress::parse(address)) {
    const Found found = find_version(*versioned, caller);
    return found.provider != nullptr ? found : Found{nullptr, address, true};
  }
  const auto usable = [&](std::string_view service, const Provider& first) {
    return earliest_fitting(
        service, first, [&](std::uint32_t version) { return caller.can_use(service, version); });
  };
  const auto offer_of = [&](std::string_view service, const Provider& first) {
    const Found found =
        later_versions_.contains(service) ? usable(service, first) : Found{&first, service};
    return found.provider != nullptr ? found : Found{&first, service, true};
  };
  if (const auto found = providers_.find(address); found != providers_.end()) {
    const std::vector<Provider>& list = found->second;
    if (list.size() == 1 && (list.front().flags & BH_SERVICE_SHARED) == 0) {
      return offer_of(address, list.front());
    }
    auto best = std::ranges::find(list, &caller, &Provider::party);
    if (best == list.end()) {
      best = std::ranges::find_if(
          list, [&](const Provider& each) { return usable(address, each).provider != nullptr; });
    }
    Found offer = best != list.end() ? offer_of(address, *best) : Found{nullptr, address};
    offer.depends_on_caller = true;
    return offer;
  }
  // Both a service's name and an id may hold an `@` of their own.
  for (std::size_t at = address.find('@'); at != std::string_view::npos;
       at = address.find('@', at + 1)) {
    const auto found = providers_.find(address.substr(0, at));
    if (found == providers_.end()) {
      continue;
    }
    for (const Provider& provider : found->second) {
      if (provider.party->id() == address.substr(at + 1)) {
        return offer_of(address.substr(0, at), provider);
      }
    }
  }
  return {nullptr, address};
}

Value Directory::describe(std::string_view service) const {
  Value list = bh::list();
  if (const auto found = providers_.find(service); found != providers_.end()) {
    for (const Provider& provider : found->second) {
      const std::string& id = provider.party->id();
      list.push(bh::map({{"id", id},
                         {"address", found->first + "@" + id},
                         {"version", provider.version},
                         {"rank", provider.ranking.rank}}));
    }
  }
  return list;
}

} // namespace bulkhead
