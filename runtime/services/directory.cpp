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

Directory::Found Directory::find_offer(std::string_view address, const Party& caller) const {
  if (const auto found = providers_.find(address); found != providers_.end()) {
    const std::vector<Provider>& list = found->second;
    if (list.size() == 1 && (list.front().flags & BH_SERVICE_SHARED) == 0) {
      return {&list.front(), address};
    }
    auto best = std::ranges::find(list, &caller, &Provider::party);
    if (best == list.end()) {
      best = std::ranges::find_if(
          list, [&](const Provider& each) { return caller.can_use(address, each.version); });
    }
    return {best != list.end() ? &*best : nullptr, address, true};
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
        return {&provider, address.substr(0, at)};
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
