// In a helper: the proxy for the host and for all other plugins. It makes the calls that come from
// the host, and gets those that go there.
//
// It has no limits, since the host applies them to each real party. In return it keeps next to
// nothing. An answer leaves at once, as an event does, so that neither overtakes the other and
// neither is lost if the plugin then crashes. Sending blocks while the host is behind.
#pragma once

#include "services/party.hpp"

namespace bulkhead {

class RelayedParty final : public Party {
public:
  // It is open from the start, and for good.
  explicit RelayedParty(SharedParts& shared);

private:
  Result<void> take_reply(Completion& completion, View reply, const Arrival& arrival) override;
  SenderId complete(Completion& completion, const Result<void>& outcome, SenderId lane) override;
  void cancelled(AbandonedRequest& request) override;
  void item_queued(std::size_t bytes, SenderId lane) override;
  void items_ended(StreamSide& side, SenderId lane) override;

  // The host has charged the reply already, and pauses the real provider.
  void reply_waits(Backpressure&, Party&, UnreadReply&, std::size_t) override {}

  // The host tears the plugin down too, and first lets its last calls reach their providers.
  [[nodiscard]] bool awaits_abandonment_by(const Party& caller) const override {
    return caller.is_open();
  }

  std::size_t queued_since_flush_ = 0; // bytes of items
};

} // namespace bulkhead
