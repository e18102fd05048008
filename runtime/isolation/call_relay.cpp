#include "isolation/call_relay.hpp"

#include "services/call.hpp"

namespace bulkhead {
namespace {

// A message has both sets of a request's flags in one number.
constexpr unsigned caller_flags_shift = 32;

} // namespace

void CallRelay::pass_on(const bh_request& request) {
  if (StreamSide* const side = find_stream(agent_, request.handle)) {
    items_.relay(*side, ItemRelay::Role::provider, request.handle);
  }
  send_in_turn_(MessageType::call,
                {number_field(request.handle), text_field(request.service),
                 text_field(request.method), request.arguments, number_field(request.timeout_ms),
                 text_field(request.caller),
                 number_field(request.flags | request.caller_flags << caller_flags_shift)});
}

void CallRelay::receive_call(const Frame& frame, const Arrival& arrival) {
  static constexpr bh_item_callbacks none_yet{};
  const std::uint64_t id = frame.number(0);
  const auto given = static_cast<std::uint64_t>(frame.value(6).integer_or(0));
  const auto flags =
      static_cast<std::uint32_t>(given & (BH_REQUEST_TAKES_ITEMS | BH_REQUEST_SENDS_ITEMS));
  const bool from_sandbox =
      peer_ == Peer::sandboxed_helper ||
      (peer_ == Peer::host && (given >> caller_flags_shift & BH_CALLER_SANDBOXED) != 0);
  const Services::Message message{frame.text(1),
                                  frame.text(2),
                                  frame.value(3),
                                  frame.small(4),
                                  peer_ == Peer::host ? frame.text(5) : std::string_view(),
                                  flags != 0 ? &none_yet : nullptr,
                                  flags,
                                  from_sandbox ? std::uint32_t{BH_CALLER_SANDBOXED} : 0U,
                                  peer_ == Peer::host ? id : 0};
  const auto begin = [&](void* user, bh_handle* operation) {
    Result<void> begun = services_.call_from(arrival, agent_, message, answer, user, operation);
    if (StreamSide* const side = begun && flags != 0 ? find_stream(agent_, *operation) : nullptr) {
      items_.relay(*side, ItemRelay::Role::caller, id);
    }
    return begun;
  };
  carry_out(id, std::cref(begin)); // a copy would allocate
}

void CallRelay::receive_answer(const Frame& frame, const Arrival& arrival) {
  auto* const request = agent_.find<Request>(frame.number(0));
  if (request == nullptr) {
    return;
  }
  const auto* const of_call = agent_.find<Call::Incoming>(frame.number(0));
  const std::optional<Error> error = frame.error(1);
  const Result<View> value = error ? Result<View>(*error) : frame.value(2);
  agent_.remove(*request);
  if (of_call != nullptr) {
    of_call->answer_from(arrival, value);
  } else {
    request->answer(value); // of an operation that the other side has carried out
  }
}

// Null if the call has ended meanwhile.
StreamSide* CallRelay::stream_of(const Frame& frame) const {
  if (static_cast<ItemRelay::Role>(frame.small(1, 1)) == ItemRelay::Role::provider) {
    return find_stream(agent_, frame.number(0));
  }
  const auto found = incoming_.find(frame.number(0));
  return found != incoming_.end() ? find_stream(agent_, found->second.operation) : nullptr;
}

bool CallRelay::receive(const Frame& frame, SenderId sender) {
  const Arrival arrival{sender, frame.buffer()};
  if (frame.type() == MessageType::call) {
    receive_call(frame, arrival);
  } else if (ItemRelay::is_its_own(frame)) {
    if (StreamSide* const side = stream_of(frame)) {
      ItemRelay::receive(frame, *side, sender);
    }
  } else if (frame.type() == MessageType::answer) {
    receive_answer(frame, arrival);
  } else if (frame.type() == MessageType::abandon) {
    const auto found = incoming_.find(frame.number(0));
    auto* const operation =
        found != incoming_.end() ? agent_.find<Operation>(found->second.operation) : nullptr;
    if (operation != nullptr && !operation->finished()) {
      operation->cancel();
    }
  } else {
    return false;
  }
  return true;
}

void CallRelay::carry_out(std::uint64_t id,
                          const std::function<Result<void>(void*, bh_handle*)>& begin) {
  const auto [entry, fresh] = incoming_.emplace(id, Incoming{this, id, BH_NO_HANDLE});
  if (!fresh) {
    Frame::refuse("two requests have one id");
  }
  if (const Result<void> begun = begin(&entry->second, &entry->second.operation); !begun) {
    const bh_error error = begun.error().raw();
    answer(&entry->second, &error, nullptr);
  }
}

void BH_CALL CallRelay::answer(void* user, const bh_error* error, const bh_value* value) {
  const Incoming incoming = *static_cast<Incoming*>(user);
  incoming.relay->incoming_.erase(incoming.id);
  const auto send = [&](View failure, View reply) {
    incoming.relay->send_(MessageType::answer, {number_field(incoming.id), failure, reply});
  };
  try {
    send(error != nullptr ? error_field(Error::from(*error)) : Value(), value);
  } catch (const bh::Exception& failure) { // a file in it could not be passed
    send(error_field(failure.error()), {});
  }
}

bool CallRelay::begins(std::uint64_t id) {
  const auto found = incoming_.find(id);
  return found != incoming_.end() && !std::exchange(found->second.has_begun, true);
}

} // namespace bulkhead
