// bh_test_confine, of testing.h
#include <bulkhead/testing.h>

#include "config/sandbox_keys.hpp"
#include "host_edge.hpp"
#include "isolation/grant_resolver.hpp"
#include "os/helper.hpp"
#include "os/location.hpp"
#include "value/packed.hpp"

using namespace bulkhead;
using namespace bulkhead::abi;

bh_status BH_CALL bh_test_confine(const bh_value* sandbox, const bh_value* libraries,
                                  bh_denial_fn denied, void* user, bh_error* error) {
  return reporting(error, [&]() -> Result<void> {
    measure_value(sandbox).check();
    measure_value(libraries).check();
    const Value keys = bh::map({{"sandbox", View(sandbox)}});
    const ConfigNode entry(keys, nullptr, {});
    PluginConfig plugin;
    sandbox_key().read(entry["sandbox"], {}, plugin);
    if (!plugin.settings.sandbox) {
      return {};
    }
    HelperLaunch launch = HelperLaunch::of(*plugin.settings.sandbox, "");
    for (const View library : View(libraries).items()) {
      launch.libraries.push_back(*os::absolute_path(library.string()));
    }
    const GrantResolver resolver(launch, [](const std::string&) {});
    const auto report = [denied, user, grants = *plugin.settings.sandbox](const Denial& denial) {
      if (denied != nullptr) {
        denied(user, denial.what.c_str(),
               line_that_grants(grants, denial.key, denial.item).c_str());
      }
    };
    std::unique_ptr<os::Sandbox> prepared = *os::Sandbox::prepare(resolver.rules(), report);
    os::get_warden(*prepared).check();
    const std::string gaps = describe_gaps(*prepared->enter());
    return gaps.empty() || launch.best_effort ? Result<void>() : Error{BH_ERROR_UNSUPPORTED, gaps};
  });
}
