#include "base/sized.hpp"
#include "extensions.hpp"
#include "supervisor/life/plugin.hpp"

namespace bulkhead::abi {
namespace {

Result<void> set_description_of(Compartment& caller, const bh_description& given) {
  auto* const plugin = dynamic_cast<Plugin*>(&caller);
  if (plugin == nullptr) {
    return Error{BH_ERROR_UNSUPPORTED, "only a plugin can change its description"};
  }
  if (!caller.is_open()) {
    return caller.admit();
  }
  if (given.service == nullptr) {
    return null_argument();
  }
  PluginDescription description = plugin->manifest()->description;
  std::erase_if(description.services,
                [&](const ServiceDescription& each) { return each.name == given.service; });
  description.services.push_back(read_description(given.service, given.summary, given.methods));
  return plugin->describe(given.plugin_version != nullptr ? given.plugin_version
                                                          : plugin->manifest()->version,
                          std::move(description));
}

bh_status BH_CALL description_set(const bh_context* context, const bh_description* description,
                                  bh_error* error) {
  Result<void> outcome;
  const bh_status entered =
      on_loop(context, "description.set", [&](Compartment& caller) -> Result<void> {
        outcome = description != nullptr ? set_description_of(caller, read_sized(*description))
                                         : null_argument();
        return {};
      });
  return reporting(error, [&] { return entered == BH_OK ? outcome : Error{entered}; });
}

} // namespace

const bh_description_ext description_extension{sizeof(bh_description_ext), description_set};

} // namespace bulkhead::abi
