#include "report/building/sandbox.hpp"

#include "config/requested_grants.hpp"
#include "config/sandbox_keys.hpp"
#include "os/location.hpp"

namespace bulkhead {
namespace {

// Only the keys under which something lacks.
Value describe_lacking_grants(const Plugin& plugin) {
  Value map = bh::map();
  const PluginSettings& settings = plugin.settings();
  if (plugin.manifest() == nullptr || !plugin.manifest()->description.grants) {
    return map;
  }
  const Result<SandboxGrants> requested = read_requested_grants(
      *plugin.manifest()->description.grants, os::parent_directory(settings.path));
  if (!requested) {
    return map;
  }
  SandboxGrants granted = *settings.sandbox;
  granted.provides.push_back(plugin.id());
  granted.provides.insert(granted.provides.end(), settings.shared.begin(), settings.shared.end());
  for (const auto& [name, variable] : settings.env) {
    granted.env.push_back(name);
  }
  const Value lacking = describe_grants(lacking_grants(*requested, granted, plugin.shared().home));
  for (const auto& [key, grant] : lacking.members()) {
    if (grant.size != 0 || View(grant).bool_or(false)) {
      map.add(View(key).string(), View(grant));
    }
  }
  return map;
}

} // namespace

Value describe_sandbox(const Plugin& plugin) {
  if (!plugin.settings().sandbox) {
    return {};
  }
  Value denials = bh::list();
  for (const auto& [what, grant, fix, count] : plugin.sandbox.denials) {
    denials.push(bh::map({{"what", plugin.log().redact(what)},
                          {"grant", plugin.log().redact(grant)},
                          {"count", count}}));
  }
  return bh::map({{"grants", describe_grants(*plugin.settings().sandbox)},
                  {"lacking", describe_lacking_grants(plugin)},
                  {"enforced", plugin.sandbox.enforced},
                  {"implied", plugin.sandbox.implied},
                  {"denials", std::move(denials)},
                  {"unlisted_denials", plugin.sandbox.unlisted_denials}});
}

} // namespace bulkhead
