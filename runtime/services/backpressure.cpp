#include "services/backpressure.hpp"

#include "services/party.hpp"

namespace bulkhead {
namespace {

bool is_behind(Party& asker) {
  return asker.outgoing().unread.are_too_many();
}

} // namespace

void Backpressure::charge(Party& asker, Party& provider, UnreadReply& reply, std::size_t bytes) {
  asker.outgoing().unread.list.push_back(reply);
  reply.provider = provider.number();
  reply.bytes = bytes;
  asker.outgoing().unread.bytes += bytes;
  if (is_behind(asker)) {
    // A helper may have more of the asker's calls already, and must not begin them.
    pause(asker, provider);
    resume_where_due(asker.shared());
  }
}

void Backpressure::refund(Party& asker, UnreadReply& reply) {
  const bool was_behind = is_behind(asker);
  reply.unlink();
  asker.outgoing().unread.bytes -= reply.bytes;
  if (was_behind && !is_behind(asker)) {
    resume_where_due(asker.shared());
  }
}

// A lane also carries the asker's replies. If the provider is behind too, and some of the replies
// that it needs to catch up are in this lane, a pause could leave each waiting for the other.
bool Backpressure::must_wait(Party& asker, Party& provider) {
  const auto from_asker = [&](const UnreadReply& reply) {
    return reply.provider == asker.number();
  };
  return is_behind(asker) && (&asker == &provider || !is_behind(provider) ||
                              provider.outgoing().unread.list.find_if(from_asker) == nullptr);
}

bool Backpressure::pause(Party& asker, Party& provider) {
  if (!provider.is_open() || !must_wait(asker, provider)) {
    return false;
  }
  paused_.emplace(asker.number(), provider.number());
  provider.set_sender_paused(asker.number(), true);
  return true;
}

void Backpressure::resume_where_due(const SharedParts& shared) {
  std::erase_if(paused_, [&](const auto& pair) {
    Compartment* const asker = shared.find_compartment(pair.first);
    Compartment* const provider = shared.find_compartment(pair.second);
    if (asker != nullptr && provider != nullptr &&
        must_wait(as_party(*asker), as_party(*provider))) {
      return false;
    }
    if (provider != nullptr) {
      as_party(*provider).set_sender_paused(pair.first, false);
    }
    return true;
  });
}

} // namespace bulkhead
