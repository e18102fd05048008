#include "control/monitor.hpp"

#include <bulkhead/cpp/report_names.hpp>

#include "report/building/report.hpp"
#include "report/rendering/renderers.hpp"

namespace bulkhead::control {

void Monitor::offer(Services& services) {
  compartment_.open();
  directory_ = &services.directory;
  services.offer({.name = std::string(runtime_service), .serve = serve}, compartment_, this);
}

// An exception from here fails the request.
void BH_CALL Monitor::serve(void* self, const bh_context* context, const bh_request* request) {
  const Value value = static_cast<Monitor*>(self)->answer(request->method, request->arguments);
  context->reply(context, request->handle, value.raw());
}

Value Monitor::answer(std::string_view method, View arguments) const {
  if (method == "providers") {
    return directory_->describe(arguments.string());
  }
  if (method == "report") {
    return build_report(sources_);
  }
  if (method == "metrics") {
    return metrics_text(build_report(sources_));
  }
  if (method == "verdict") {
    return bh::map({{"outcome", name_of(static_cast<bh::HostOutcome>(sources_.status.outcome))},
                    {"phase", name_of(static_cast<bh::HostPhase>(sources_.status.phase))}});
  }
  throw bh::Exception(BH_ERROR_UNAVAILABLE, "no running plugin provides a service without a name");
}

} // namespace bulkhead::control
