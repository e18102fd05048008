#include "handover.hpp"

#include <fmt/format.h>

#include <tuple>

#include "send.hpp"
#include "stream/kept_listeners.hpp"
#include "value/packed.hpp"

namespace bulkhead::helper {
namespace {

constexpr std::uint32_t unused_listeners_kept_ms = 1000;

} // namespace

bool HandoverSide::receive(const Frame& frame) {
  auto& listeners = plugin_.part<PluginListeners>();
  switch (frame.type()) {
  case MessageType::save:
    round_ = frame.number(0);
    listeners.set_paused(true);
    patience_ends_ns_ = plugin_.loop().now_ns() + plugin_.grace_ms() * ns_per_ms;
    // The host holds back further events. Those that are here belong in the state.
    is_asked_ = true;
    if (!plugin_.queue.after_waiting_tasks(caught_up_)) {
      save_when_clients_are_served();
    }
    break;
  case MessageType::go_on: go_on(); break;
  case MessageType::state:
    plugin_.inherited_state = frame.value(0);
    drop_unused_.stop();
    listeners.inherited.clear();
    listeners.paused = false;
    listeners.are_handed_over = true; // if this start fails, another instance gets them
    break;
  case MessageType::listener:
    listeners.inherited.push_back({std::string(frame.text(0)), frame.number(1), *take_socket()});
    break;
  default: return false;
  }
  return true;
}

// A client that stays connected must not hold up the upgrade for long.
void HandoverSide::save_when_clients_are_served() {
  if (!is_asked_ || plugin_.stage() != Stage::running) {
    return; // the host has called it off, or learns why
  }
  if (plugin_.part<PluginListeners>().has_connections() &&
      plugin_.loop().now_ns() < patience_ends_ns_) {
    return next_look_.start(1);
  }
  is_asked_ = false;
  plugin_.ask_for_state(*this);
}

void HandoverSide::answer(Result<View> state) {
  const Result<std::size_t> size = state ? measure_value(*state) : state.error();
  const Result<void> sent = size ? send_listeners() : size.error();
  send(MessageType::saved,
       {number_field(round_), sent ? Value() : error_field(sent.error()), sent ? *state : View()});
}

Result<void> HandoverSide::send_listeners() {
  auto& listeners = plugin_.part<PluginListeners>();
  std::vector<std::tuple<const Listening*, std::uint64_t, std::intptr_t>> sockets;
  std::uint64_t count = 0;
  listeners.open.for_each([&](const Listening& listener) {
    ++count;
    for (const std::intptr_t socket : listener.native_sockets()) {
      sockets.emplace_back(&listener, count, socket);
    }
  });
  if (sockets.size() > os::most_passed_sockets) {
    return Error{BH_ERROR_TOO_LARGE,
                 fmt::format("it has {} listening sockets, and at most {} can be handed over",
                             sockets.size(), os::most_passed_sockets),
                 "restart it"};
  }
  for (const auto& [listener, number, socket] : sockets) {
    if (Result<void> sent = send_with_socket(
            MessageType::listener,
            {text_field(listener->address()), number_field(number), number_field(round_)}, socket);
        !sent) {
      return sent;
    }
  }
  listeners.are_handed_over = true;
  return {};
}

void HandoverSide::go_on() {
  is_asked_ = false;
  if (handle() != BH_NO_HANDLE) {
    plugin_.remove(*this);
  }
  auto& listeners = plugin_.part<PluginListeners>();
  listeners.are_handed_over = false;
  listeners.set_paused(false);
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
