#include "services/call_target.hpp"

#include "services/declared_schemas.hpp"

namespace bulkhead {

void CallTarget::look_up(const Directory& directory, const Party& caller) {
  const Directory::Found found = directory.find(address_, caller);
  edition_ = 0; // in case there is no memory for the name
  provider_ = found.provider != nullptr ? *found.provider : Provider{};
  forget_method();
  service_ = found.service;
  edition_ = found.depends_on_caller ? 0 : directory.edition();
}

void CallTarget::find_declared() {
  declared_ = provider_.party->schemas().find(service_, method_);
}

void CallTarget::find_usage_row(bh_status status) {
  // Only the provider's own answer shows that it has such a method.
  const bool exists =
      status != BH_ERROR_UNSUPPORTED && status != BH_ERROR_CANCELLED && status != BH_ERROR_TIMEOUT;
  usage_row_ = &provider_.party->usage.row_of(service_, method_, exists);
}

} // namespace bulkhead
