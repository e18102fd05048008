#include "config/requested_grants.hpp"

#include "config/protected_places.hpp"
#include "config/sandbox_keys.hpp"
#include "os/sandbox.hpp"
#include "sandbox/network_grant.hpp"
#include "value/json.hpp"

namespace bulkhead {
namespace {

// One place has many spellings: through a link, or with and without $BULKHEAD_HOME.
std::string resolved_place(const std::string& item, const std::string& home) {
  const std::vector<std::string> filled = with_home({item}, home);
  return filled.empty() || NetworkGrant::parse(item) ? item : os::real_path(filled.front());
}

std::vector<std::string> lacking_places(std::vector<std::string> requested,
                                        std::vector<std::string> granted,
                                        const std::vector<std::string>& granted_too,
                                        const std::string& home) {
  granted.insert(granted.end(), granted_too.begin(), granted_too.end());
  for (std::string& item : granted) {
    item = resolved_place(item, home);
  }
  std::erase_if(requested, [&](const std::string& item) {
    return is_place_granted(granted, resolved_place(item, home));
  });
  return requested;
}

} // namespace

Result<SandboxGrants> read_requested_grants(std::string_view json,
                                            const std::string& directory) try {
  const Result<Value> parsed = parse_json(json, LargeIntegers::round);
  if (!parsed || !parsed->is(BH_MAP)) {
    return Error{BH_ERROR_ARGUMENT, "`grants` is no JSON object"};
  }
  const Value entry = bh::map({{"grants", *parsed}});
  const ConfigNode root(entry, nullptr, {});
  PluginConfig plugin;
  sandbox_key().read(root["grants"], {.directory = directory}, plugin);
  const SandboxGrants& grants = *plugin.settings.sandbox;
  if (grants.best_effort || grants.explain) {
    return Error{BH_ERROR_ARGUMENT,
                 "`grants` has `best_effort` or `explain`, which only a config can choose"};
  }
  return grants;
} catch (const bh::Exception& refusal) {
  return refusal.error();
}

SandboxGrants lacking_grants(const SandboxGrants& requested, const SandboxGrants& granted,
                             const std::string& home) {
  SandboxGrants lacking = requested;
  lacking.read = lacking_places(requested.read, granted.read, granted.write, home);
  for (const auto list : {&SandboxGrants::write, &SandboxGrants::modules, &SandboxGrants::connect,
                          &SandboxGrants::listen}) {
    lacking.*list = lacking_places(requested.*list, granted.*list, {}, home);
  }
  for (const auto list : {&SandboxGrants::env, &SandboxGrants::topics, &SandboxGrants::provides}) {
    std::erase_if(lacking.*list,
                  [&](const std::string& name) { return is_granted(granted.*list, name); });
  }
  std::erase_if(lacking.services,
                [&](const std::string& name) { return is_service_granted(granted, name); });
  lacking.spawn = requested.spawn && !granted.spawn;
  lacking.monitor = requested.monitor && !granted.monitor;
  return lacking;
}

} // namespace bulkhead
