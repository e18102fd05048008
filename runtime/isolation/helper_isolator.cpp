#include "isolation/helper_isolator.hpp"

#include "isolation/isolated_module.hpp"
#include "isolation/pool/pool_module.hpp"

namespace bulkhead {

std::unique_ptr<Module> HelperIsolator::make_isolated_module(Plugin& plugin,
                                                             std::shared_ptr<const KeptCode> code) {
  return std::make_unique<IsolatedModule>(options_, plugin, HelperOrigin{std::move(code)});
}

std::unique_ptr<Module> HelperIsolator::make_pool_module(Plugin& plugin,
                                                         std::shared_ptr<const KeptCode> code) {
  return std::make_unique<PoolModule>(options_, plugin, std::move(code));
}

} // namespace bulkhead
