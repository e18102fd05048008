#include "config/sandbox_grants.hpp"

#include <algorithm>
#include <iterator>

#include "sandbox/file_policy.hpp"
#include "sandbox/network_grant.hpp"
#include "services/versioned_address.hpp"

namespace bulkhead {
namespace {

using GrantItems = std::vector<std::string>;

template <class Covers>
GrantItems common_items(const GrantItems& one, const GrantItems& other, Covers covers) {
  GrantItems both;
  std::ranges::copy_if(one, std::back_inserter(both),
                       [&](const std::string& item) { return covers(other, item); });
  for (const std::string& item : other) {
    if (covers(one, item) && !covers(both, item)) {
      both.push_back(item);
    }
  }
  both.resize(std::min(both.size(), most_grants_of_a_kind));
  return both;
}

} // namespace

bool is_place_granted(const std::vector<std::string>& places, std::string_view place) {
  if (const Result<NetworkGrant> wanted = NetworkGrant::parse(place)) {
    return std::ranges::any_of(places, [&](const std::string& item) {
      const Result<NetworkGrant> granted = NetworkGrant::parse(item);
      return granted && granted->covers(*wanted);
    });
  }
  return is_within(places, std::string(place) + "/");
}

bool is_granted(const std::vector<std::string>& patterns, std::string_view name) {
  return std::ranges::any_of(patterns, [name](std::string_view pattern) {
    return pattern.ends_with('*') ? name.starts_with(pattern.substr(0, pattern.size() - 1))
                                  : name == pattern;
  });
}

bool is_service_granted(const SandboxGrants& grants, std::string_view address) {
  const std::string service = without_version(address);
  const std::string name = service.substr(0, service.find('@'));
  return !name.empty() &&
         (is_granted(grants.services, service) || is_granted(grants.services, name));
}

SandboxGrants common_grants(const SandboxGrants& one, const SandboxGrants& other) {
  SandboxGrants both;
  for (const auto list : {&SandboxGrants::read, &SandboxGrants::write, &SandboxGrants::modules,
                          &SandboxGrants::connect, &SandboxGrants::listen}) {
    both.*list = common_items(one.*list, other.*list, is_place_granted);
  }
  for (const auto list : {&SandboxGrants::env, &SandboxGrants::services, &SandboxGrants::topics,
                          &SandboxGrants::provides}) {
    both.*list = common_items(one.*list, other.*list, is_granted);
  }
  for (const auto flag :
       {&SandboxGrants::spawn, &SandboxGrants::monitor, &SandboxGrants::best_effort}) {
    both.*flag = one.*flag && other.*flag;
  }
  both.explain = one.explain;
  return both;
}

} // namespace bulkhead
