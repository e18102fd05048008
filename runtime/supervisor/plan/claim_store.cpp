#include "supervisor/plan/claim_store.hpp"

#include <algorithm>
#include <utility>

#include "supervisor/manifest/cache_file.hpp"
#include "value/json.hpp"

namespace bulkhead {
namespace {

constexpr std::size_t largest_claims_file = std::size_t{16} << 20U;

// Other configs may share the home, so entries that this one lacks are kept, up to here.
constexpr std::size_t most_unused_claims = 1000;

// A manifest must not be able to fill the file.
constexpr std::size_t most_stored_claims_of_a_plugin = 64;

} // namespace

void ClaimStore::use_home(const std::string& home) {
  path_ = home + "/.bulkhead/services";
  const Result<std::string> text = os::raw::read(path_, largest_claims_file);
  const Result<Value> stored = text ? parse_json(*text) : text.error();
  for (const auto& [id, services] : (stored ? View(*stored) : View()).members()) {
    Entry& entry = by_id_[std::string(View(id).string())];
    for (const auto& [service, is_shared] : View(services).members()) {
      entry.claims.push_back({std::string(View(service).string()), View(is_shared).bool_or(false)});
    }
  }
}

std::vector<ServiceClaim> ClaimStore::find(std::string_view id) {
  const auto found = by_id_.find(id);
  if (found == by_id_.end()) {
    return {};
  }
  found->second.is_used = true;
  return found->second.claims;
}

void ClaimStore::set(const std::string& id, std::span<const ServiceClaim> claims) {
  if (claims.empty() || (claims.size() == 1 && claims[0].service == id && !claims[0].is_shared)) {
    has_news_ = by_id_.erase(id) != 0 || has_news_;
    return;
  }
  claims = claims.first(std::min(claims.size(), most_stored_claims_of_a_plugin));
  Entry& entry = by_id_[id];
  entry.is_used = true;
  if (!std::ranges::equal(entry.claims, claims)) {
    entry.claims.assign(claims.begin(), claims.end());
    has_news_ = true;
  }
}

void ClaimStore::store() {
  if (!std::exchange(has_news_, false) || path_.empty()) {
    return;
  }
  Value entries = bh::map();
  std::size_t unused = 0;
  for (const auto& [id, entry] : by_id_) {
    if (entry.is_used || ++unused <= most_unused_claims) {
      Value services = bh::map();
      for (const ServiceClaim& claim : entry.claims) {
        services.add(claim.service, claim.is_shared);
      }
      entries.add(id, std::move(services));
    }
  }
  replace_cache_file(path_, write_json(entries) + "\n");
}

} // namespace bulkhead
