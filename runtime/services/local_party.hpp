// A party whose callbacks run from its run queue, in its turn, and to which the limits apply.
//
// So all that comes for it is copied, and waits in the sender's lane. In the host an isolated
// plugin is one too: its callbacks there send messages, and what waits for it is bounded here.
#pragma once

#include "services/party.hpp"

namespace bulkhead {

class LocalParty : public Party {
public:
  LocalParty(SharedParts& shared, std::string id, InstanceObserver* observer = nullptr);

private:
  Result<void> take_reply(Completion& completion, View reply, const Arrival& arrival) final;
  SenderId complete(Completion&, const Result<void>&, SenderId lane) final { return lane; }
  void cancelled(AbandonedRequest&) final {} // the provider is told just before `done` runs
  void item_queued(std::size_t, SenderId) final {}
  void items_ended(StreamSide&, SenderId) final {}
  void reply_waits(Backpressure& backpressure, Party& caller, UnreadReply& reply,
                   std::size_t bytes) final;
  [[nodiscard]] bool awaits_abandonment_by(const Party&) const final { return true; }
};

} // namespace bulkhead
