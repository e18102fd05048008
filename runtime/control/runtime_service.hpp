// The runtime's side of ext/monitor.h and ext/providers.h. It is served as a service that no
// manifest can name, so it has a call's limits and fairness, and a helper passes it to the host as
// it does any call.
#pragma once

#include "report/building/sources.hpp"
#include "services/local_party.hpp"

namespace bulkhead::control {

class RuntimeService : Pinned {
public:
  RuntimeService(SharedParts& shared, const ReportSources& sources)
      : sources_(sources), compartment_(shared, "@runtime") {}

  // Not in a helper.
  void offer(Services& services);

private:
  static void BH_CALL serve(void* self, const bh_context* context, const bh_request* request);
  [[nodiscard]] Value answer(std::string_view method, View arguments) const;

  const ReportSources& sources_;
  const Directory* directory_ = nullptr;
  LocalParty compartment_; // it answers at once, so it holds nothing that a stop must end
};

} // namespace bulkhead::control
