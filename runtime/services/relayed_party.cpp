#include "services/relayed_party.hpp"

#include <cstdint>

#include "services/abandoned_request.hpp"
#include "services/call_stream.hpp"
#include "services/completion.hpp"

namespace bulkhead {
namespace {

// Items leave in bursts, which wake the host less often than single ones.
constexpr std::size_t most_unsent_item_bytes = std::size_t{1} << 20U;

} // namespace

RelayedParty::RelayedParty(SharedParts& shared) : Party(shared, BH_HOST_ID, nullptr, SIZE_MAX) {
  max_handles = file_allowance = UINT32_MAX;
  passes_files_on = true;
  open();
}

Result<void> RelayedParty::take_reply(Completion& completion, View reply, const Arrival&) {
  return completion.borrow_reply(reply);
}

SenderId RelayedParty::complete(Completion& completion, const Result<void>& outcome, SenderId) {
  if (outcome) {
    completion.deliver(nullptr);
  } else {
    const bh_error error = log().redact(outcome.error()).raw();
    completion.deliver(&error);
  }
  // The plugin's lane is flushed inside its callbacks, perhaps the `serve` that still reads this
  // call. So the call ends in another.
  return no_sender;
}

// The real caller has had its `done`, so the provider must know before that caller's next call.
void RelayedParty::cancelled(AbandonedRequest& request) {
  request.tell_provider(*this);
}

// Each stream has credit of its own, so without this many streams could fill the process.
void RelayedParty::item_queued(std::size_t bytes, SenderId lane) {
  queued_since_flush_ += bytes;
  if (queued_since_flush_ > most_unsent_item_bytes) {
    queued_since_flush_ = 0;
    queue.flush(lane);
  }
}

// So that the answer leaves at once, and none of the stream ends with this process.
void RelayedParty::items_ended(StreamSide& side, SenderId lane) {
  queue.flush(lane);
  side.deliver_all_now();
}

} // namespace bulkhead
