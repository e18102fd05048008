#include "extensions.hpp"

namespace bulkhead::abi {
namespace {

bh_status BH_CALL providers_list(const bh_context* context, const char* service, bh_value_fn done,
                                 void* user, bh_handle* operation) {
  return on_loop(context, "providers.list", [&](Compartment& caller) -> Result<void> {
    if (any_null(service, done)) {
      return null_argument();
    }
    const Value name(service);
    return Runtime::of(caller).plugin_parts().services.call(
        as_party(caller), {runtime_service, "providers", name}, done, user, operation);
  });
}

} // namespace

const bh_providers_ext providers_extension{sizeof(bh_providers_ext), providers_list};

} // namespace bulkhead::abi
