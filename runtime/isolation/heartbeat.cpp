#include "isolation/heartbeat.hpp"

namespace bulkhead {
namespace {

constexpr std::uint32_t pings_per_timeout = 5;
constexpr std::uint32_t ping_interval_when_off_ms = 1000;

// Its own threads may be at work, and only its answer to a ping tells what they have used.
constexpr std::uint32_t idle_checks_per_look_at_cpu = 10;

// For one that has been stopped by a signal.
constexpr std::uint32_t idle_checks_per_ping = 300;

} // namespace

void Heartbeat::start(HelperProcess& helper) {
  helper_ = &helper;
  unanswered_ = 0;
  idle_checks_ = 0;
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

bool Heartbeat::may_sleep_on() {
  if (helper_->has_been_busy() || unanswered_ != 0) {
    return false;
  }
  if (++idle_checks_ == 1) {
    idle_cpu_ns_ = owner_.cpu_ns();
  }
  // Helpers that have started together are not all woken together.
  const auto spread = static_cast<std::uint32_t>(idle_cpu_ns_ % (idle_checks_per_ping / 4));
  return idle_checks_ + spread < idle_checks_per_ping &&
         (idle_checks_ % idle_checks_per_look_at_cpu != 0 || owner_.cpu_ns() == idle_cpu_ns_);
}

void Heartbeat::check() {
  wait_for_next_check();
  owner_.heartbeat_checked();
  if (may_sleep_on()) {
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
