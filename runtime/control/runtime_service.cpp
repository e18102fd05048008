#include "control/runtime_service.hpp"

#include <bulkhead/cpp/report_names.hpp>

#include "report/building/report.hpp"
#include "report/rendering/renderers.hpp"

namespace bulkhead::control {

void RuntimeService::offer(Services& services) {
  compartment_.open();
  directory_ = &services.directory;
  services.offer({.name = std::string(runtime_service), .serve = serve}, compartment_, this);
}

// An exception from here fails the request.
void BH_CALL RuntimeService::serve(void* self, const bh_context* context,
                                   const bh_request* request) {
  const Value value =
      static_cast<RuntimeService*>(self)->answer(request->method, request->arguments);
  context->reply(context, request->handle, value.raw());
}

Value RuntimeService::answer(std::string_view method, View arguments) const {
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
    return bh::map(
        {{"outcome", name_of(static_cast<bh::HostOutcome>(sources_.status.outcome.load()))},
         {"phase", name_of(static_cast<bh::HostPhase>(sources_.status.phase.load()))}});
  }
  throw bh::Exception(BH_ERROR_UNAVAILABLE, "no running plugin provides a service without a name");
}

} // namespace bulkhead::control
