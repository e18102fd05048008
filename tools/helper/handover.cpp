#include "handover.hpp"

#include "send.hpp"
#include "stream/kept_listeners.hpp"

namespace bulkhead::helper {
namespace {

constexpr std::uint32_t unused_listeners_kept_ms = 1000;

Result<void> send_listeners(std::uint64_t round, const StateSaver::State& state) {
  for (const auto& [address, number, socket] : state.sockets) {
    if (Result<void> sent = send_with_socket(
            MessageType::listener, {text_field(address), number_field(number), number_field(round)},
            socket);
        !sent) {
      return sent;
    }
  }
  return {};
}

void send_state(std::uint64_t round, const Result<StateSaver::State>& state) {
  const Result<void> sent = state ? send_listeners(round, *state) : state.error();
  send(MessageType::saved, {number_field(round), sent ? Value() : error_field(sent.error()),
                            sent ? state->value : View()});
}

} // namespace

bool HandoverSide::receive(const Frame& frame) {
  auto& listeners = plugin_.part<PluginListeners>();
  switch (frame.type()) {
  case MessageType::save:
    // The host holds back further events. Those that are here belong in the state.
    asked_in_round_ = frame.number(0);
    if (!plugin_.queue.after_waiting_tasks(caught_up_)) {
      save();
    }
    break;
  case MessageType::cancel_save:
    asked_in_round_.reset();
    saver_.reset();
    break;
  case MessageType::state:
    plugin_.inherited_state = frame.value(0);
    saver_.reset();
    drop_unused_.stop();
    listeners.inherited.clear();
    listeners.are_handed_over = true; // if this start fails, another instance gets them
    break;
  case MessageType::listener:
    listeners.inherited.push_back({std::string(frame.text(0)), frame.number(1), *take_socket()});
    break;
  default: return false;
  }
  return true;
}

void HandoverSide::save() {
  if (const std::optional<std::uint64_t> round = std::exchange(asked_in_round_, std::nullopt)) {
    saver_.emplace(plugin_, [round = *round](const auto& state) { send_state(round, state); });
  }
}

// Many plugins answer their start first, and listen just after.
void HandoverSide::start_ended() {
  auto& listeners = plugin_.part<PluginListeners>();
  if (plugin_.stage() != Stage::running) {
    return listeners.inherited.clear();
  }
  listeners.are_handed_over = false;
  drop_unused_.start(listeners.inherited.empty() ? BH_FOREVER : unused_listeners_kept_ms);
}

} // namespace bulkhead::helper
