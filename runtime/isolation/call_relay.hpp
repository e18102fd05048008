// Carries calls, their replies and their cancellations across the channel. The host and the helper
// each have one.
#pragma once

#include <unordered_map>

#include "isolation/item_relay.hpp"
#include "services/services.hpp"

namespace bulkhead {

class CallRelay : Pinned {
public:
  using Send = SendMessage;

  // Who is at the other side. Only the host is believed about who calls.
  enum class Peer : std::uint8_t { host, helper, sandboxed_helper };

  // `agent` stands in for the other side: it receives the calls to it, and makes the calls from it.
  // `send_in_turn` is for what a task of the agent's run queue passes on, and must run no other
  // task.
  CallRelay(Party& agent, Services& services, Send send, Send send_in_turn, Peer peer)
      : agent_(agent), services_(services), send_(std::move(send)),
        send_in_turn_(std::move(send_in_turn)), peer_(peer) {}

  // Passes a request of the agent's to the other side. Its handle is its id there.
  void pass_on(const bh_request& request);

  // Takes the messages about calls and their items. False for any other type of message. What it
  // brings waits in the lane of `sender`.
  bool receive(const Frame& frame, SenderId sender);

  // Begins an operation for the other side, which gets its answer and may abandon it. `begin` takes
  // the `user` for `answer`, and where to store the operation's handle.
  void carry_out(std::uint64_t id, const std::function<Result<void>(void*, bh_handle*)>& begin);
  static void BH_CALL answer(void* user, const bh_error* error, const bh_value* value);

  // True the first time that it is asked about a call from the other side.
  bool begins(std::uint64_t id);

private:
  struct Incoming {
    CallRelay* relay;
    std::uint64_t id;
    bh_handle operation;
    bool has_begun = false;
  };

  void receive_call(const Frame& frame, const Arrival& arrival);
  void receive_answer(const Frame& frame, const Arrival& arrival);
  [[nodiscard]] StreamSide* stream_of(const Frame& frame) const;

  Party& agent_;
  Services& services_;
  Send send_;
  Send send_in_turn_;
  ItemRelay items_{agent_.loop().timers(), send_in_turn_};
  Peer peer_;
  std::unordered_map<std::uint64_t, Incoming> incoming_;
};

} // namespace bulkhead
