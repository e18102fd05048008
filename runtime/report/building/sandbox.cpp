#include "report/building/sandbox.hpp"

#include "config/sandbox_keys.hpp"

namespace bulkhead {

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
                  {"enforced", plugin.sandbox.enforced},
                  {"implied", plugin.sandbox.implied},
                  {"denials", std::move(denials)},
                  {"unlisted_denials", plugin.sandbox.unlisted_denials}});
}

} // namespace bulkhead
