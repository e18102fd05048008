#include "isolation/heartbeat.hpp"

namespace bulkhead {
namespace {

constexpr std::uint32_t pings_per_timeout = 5;
constexpr std::uint32_t ping_interval_when_off_ms = 1000;

// For one that has been stopped by a signal, and for what its own threads use.
constexpr std::uint32_t idle_checks_per_ping = 30;

} // namespace

void Heartbeat::start(HelperProcess& helper) {
  helper_ = &helper;
  unanswered_ = 0;
  // Helpers that have started together are not all woken together.
  idle_checks_ = static_cast<std::uint32_t>(timers_.now_ns() / 1000 % (idle_checks_per_ping / 2));
  wait_for_next_check();
}

// All helpers' checks fall on the same moments, so that the host wakes once for them.
void Heartbeat::wait_for_next_check() {
  const std::uint32_t interval_ms = timeout_ms_ == BH_FOREVER
                                        ? ping_interval_when_off_ms
                                        : std::max(timeout_ms_ / pings_per_timeout, 1U);
  const auto past_ms = static_cast<std::uint32_t>(timers_.now_ns() / ns_per_ms % interval_ms);
  next_check_.start((past_ms <= interval_ms / 2 ? interval_ms : 2 * interval_ms) - past_ms);
}

void Heartbeat::check() {
  wait_for_next_check();
  owner_.heartbeat_checked();
  if (!helper_->has_been_busy() && unanswered_ == 0 && ++idle_checks_ < idle_checks_per_ping) {
    return;
  }
  idle_checks_ = 0;
  // A debugger may hold it for hours, and pings must not pile up.
  if ((timeout_ms_ == BH_FOREVER || owner_.may_block_its_loop()) && unanswered_ != 0) {
    return;
  }
  // Its heartbeat may be queued behind a large value that the host is slow to read.
  if (!helper_->is_inside_long_frame() && unanswered_++ == pings_per_timeout) {
    stop();
    return owner_.heartbeat_missed();
  }
  helper_->send(MessageType::ping, {});
}

} // namespace bulkhead
