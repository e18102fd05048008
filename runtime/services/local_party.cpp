#include "services/local_party.hpp"

#include "services/completion.hpp"

namespace bulkhead {

LocalParty::LocalParty(SharedParts& shared, std::string id, InstanceObserver* observer)
    : Party(shared, std::move(id), observer, std::size_t{4} * BH_VALUE_MAX_SIZE) {}

Result<void> LocalParty::take_reply(Completion& completion, View reply, const Arrival& arrival) {
  return completion.copy_reply(reply, arrival.buffer);
}

void LocalParty::reply_waits(Backpressure& backpressure, Party& caller, UnreadReply& reply,
                             std::size_t bytes) {
  backpressure.charge(caller, *this, reply, bytes);
}

} // namespace bulkhead
