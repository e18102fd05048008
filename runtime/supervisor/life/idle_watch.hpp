// Notices that a plugin has had no call for its `idle_timeout`. It looks at the counters now and
// then, so a call pays nothing for it, and the news can be an eighth of that time late.
#pragma once

#include <functional>

#include "services/party.hpp"

namespace bulkhead {

class IdleWatch : Pinned {
public:
  // `unused` is called again at each look, and must not destroy this.
  IdleWatch(Party& plugin, std::uint32_t timeout_ms, std::function<void()> unused)
      : plugin_(plugin), timeout_ms_(timeout_ms), unused_(std::move(unused)) {
    look_later();
  }

  [[nodiscard]] std::uint32_t timeout_ms() const { return timeout_ms_; }

private:
  static constexpr std::uint32_t looks_in_a_timeout = 8;

  [[nodiscard]] std::uint64_t ended_calls() const {
    std::uint64_t calls = 0;
    plugin_.usage.for_each_method([&](const MethodUsage& method) { calls += method.calls; });
    return calls;
  }

  void look_later() { next_look_.start((timeout_ms_ - 1) / looks_in_a_timeout + 1); }

  void look() {
    look_later();
    const std::uint64_t calls = ended_calls();
    const bool is_used = std::exchange(calls_, calls) != calls || plugin_.has_unanswered_calls();
    quiet_looks_ = is_used ? 0 : std::min(quiet_looks_ + 1, looks_in_a_timeout);
    if (quiet_looks_ == looks_in_a_timeout) {
      unused_();
    }
  }

  Party& plugin_;
  std::uint32_t timeout_ms_;
  std::function<void()> unused_;
  std::uint64_t calls_ = ended_calls();
  std::uint32_t quiet_looks_ = 0;
  Timer next_look_{plugin_.loop().timers(), [this] { look(); }};
};

} // namespace bulkhead
