#include "extensions.hpp"

namespace bulkhead::abi {
namespace {

bh_status ask_monitor(const bh_context* context, const char* function, std::string_view method,
                      bh_value_fn done, void* user, bh_handle* operation) {
  return on_loop(context, function, [&](Compartment& caller) {
    Services& services = Runtime::of(caller).plugin_parts().services;
    return done == nullptr ? null_argument()
                           : services.call(as_party(caller), {runtime_service, method, {}}, done,
                                           user, operation);
  });
}

bh_status BH_CALL monitor_verdict(const bh_context* context, bh_value_fn done, void* user,
                                  bh_handle* operation) {
  return ask_monitor(context, "monitor.verdict", "verdict", done, user, operation);
}

bh_status BH_CALL monitor_report(const bh_context* context, bh_value_fn done, void* user,
                                 bh_handle* operation) {
  return ask_monitor(context, "monitor.report", "report", done, user, operation);
}

bh_status BH_CALL monitor_metrics(const bh_context* context, bh_value_fn done, void* user,
                                  bh_handle* operation) {
  return ask_monitor(context, "monitor.metrics", "metrics", done, user, operation);
}

} // namespace

const bh_monitor_ext monitor_extension{sizeof(bh_monitor_ext), monitor_verdict, monitor_report,
                                       monitor_metrics};

} // namespace bulkhead::abi
