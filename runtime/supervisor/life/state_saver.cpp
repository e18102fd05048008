#include "supervisor/life/state_saver.hpp"

#include <fmt/format.h>

#include "os/doorbell.hpp"
#include "value/packed.hpp"

namespace bulkhead {

StateSaver::StateSaver(Plugin& plugin, Done done)
    : plugin_(plugin), done_(std::move(done)),
      clients_must_end_ns_(plugin.loop().now_ns() + plugin.grace_ms() * ns_per_ms) {
  listeners_.set_paused(true);
  next_look_.start(0);
}

StateSaver::~StateSaver() {
  if (handle() != BH_NO_HANDLE) {
    plugin_.remove(*this);
  }
  listeners_.are_handed_over = false;
  listeners_.set_paused(false);
}

// A client that stays connected must not hold up the upgrade for long.
void StateSaver::save_when_clients_are_served() {
  if (plugin_.stage() != Stage::running) {
    return; // the supervisor learns why
  }
  if (listeners_.has_connections() && plugin_.loop().now_ns() < clients_must_end_ns_) {
    return next_look_.start(1);
  }
  plugin_.ask_for_state(*this);
}

void StateSaver::answer(Result<View> value) {
  const Result<std::size_t> size = value ? measure_value(*value) : value.error();
  const Result<State> state = size ? with_sockets(*value) : size.error();
  listeners_.are_handed_over = static_cast<bool>(state);
  done_(state);
}

Result<StateSaver::State> StateSaver::with_sockets(View value) const {
  State state{value, {}};
  std::uint64_t number = 0;
  listeners_.open.for_each([&](const Listening& listener) {
    ++number;
    for (const std::intptr_t socket : listener.native_sockets()) {
      state.sockets.push_back({listener.address(), number, socket});
    }
  });
  if (state.sockets.size() > os::most_passed_sockets) {
    return Error{BH_ERROR_TOO_LARGE,
                 fmt::format("it has {} listening sockets, and at most {} can be handed over",
                             state.sockets.size(), os::most_passed_sockets),
                 "restart it"};
  }
  return state;
}

} // namespace bulkhead
