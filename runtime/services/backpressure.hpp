// Slows a plugin that asks for more bytes than it takes in.
//
// A large reply is charged to its asker until it is delivered. While more than 8 MiB wait for an
// asker, the lanes from it to its providers are paused, so its further calls are not begun.
#pragma once

#include <set>

#include "base/list.hpp"
#include "loop/run_queue.hpp"

namespace bulkhead {

class Party;
struct SharedParts;

// A reply that waits for its asker.
struct UnreadReply : Link<UnreadReply> {
  SenderId provider = no_sender;
  std::size_t bytes = 0;
};

// All those of one asker.
struct UnreadReplies {
  static constexpr std::size_t most_bytes = std::size_t{8} << 20U;

  [[nodiscard]] bool are_too_many() const { return bytes > most_bytes; }

  List<UnreadReply> list;
  std::size_t bytes = 0;
};

class Backpressure : Pinned {
public:
  // Smaller replies are not counted: the limit on handles keeps them under 64 MiB.
  static constexpr std::size_t smallest_charge = 1024;

  void charge(Party& asker, Party& provider, UnreadReply& reply, std::size_t bytes);
  void refund(Party& asker, UnreadReply& reply);

  // Pauses the lane from the asker to the provider if that is due, and says whether it is.
  bool pause(Party& asker, Party& provider);

private:
  static bool must_wait(Party& asker, Party& provider);
  void resume_where_due(const SharedParts& shared);

  std::set<std::pair<SenderId, SenderId>> paused_; // asker and provider
};

} // namespace bulkhead
