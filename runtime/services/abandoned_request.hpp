// A request that nobody waits for any more, and whose provider has yet to hear of that.
//
// The provider's `abandoned` must not run inside the caller's `cancel`, so it is told later. By
// then its instance, or even its compartment, may be gone.
#pragma once

#include "services/directory.hpp"

namespace bulkhead {

class AbandonedRequest {
public:
  // `provider` must last until it has been told.
  void note(const Provider& provider, bh_handle request) {
    provider_ = &provider;
    number_ = provider.party->number();
    request_ = request;
  }

  // Does nothing if none has been noted since the last time.
  void tell_provider(const Party& caller) {
    if (provider_ != nullptr) {
      tell(*std::exchange(provider_, nullptr), caller);
    }
  }

private:
  void tell(const Provider& provider, const Party& caller) const {
    Party* const party = provider.party;
    if (provider.abandoned != nullptr && caller.shared().find_compartment(number_) != nullptr &&
        party->is_open() && party->instance() == provider.instance &&
        party->awaits_abandonment_by(caller)) {
      party->enter([&] { provider.abandoned(provider.self, party->context(), request_); });
    }
  }

  const Provider* provider_ = nullptr;
  SenderId number_ = no_sender;
  bh_handle request_ = BH_NO_HANDLE;
};

} // namespace bulkhead
