#include "supervisor/health/saturation.hpp"

#include <fmt/format.h>

#include "text/quantities.hpp"

namespace bulkhead {
namespace {

constexpr std::uint64_t saturated_percent = 90;

} // namespace

void SaturationMonitor::watch(std::uint32_t period_ms) {
  shared_.loop.time_observer = period_ms != BH_FOREVER ? this : nullptr;
  period_ns_ = period_ms * ns_per_ms;
}

void SaturationMonitor::time_used(SenderId owner, SenderId sender, std::uint64_t elapsed_ns,
                                  std::uint64_t now_ns) {
  // One callback of that length is the watchdog's to name. It may also be a host that was
  // suspended.
  const bool one_long_callback = elapsed_ns >= period_ns_ / 2 + period_ns_ / 4;
  if (Compartment* const compartment = shared_.find_compartment(owner);
      compartment != nullptr && !one_long_callback) {
    add_use(*compartment, sender, elapsed_ns);
  }
  if (now_ns - began_ns_ >= period_ns_) {
    end_period(now_ns - std::exchange(began_ns_, now_ns));
    busy_ns_ = busiest_ns_ = 0;
  }
}

void SaturationMonitor::add_use(Compartment& owner, SenderId sender, std::uint64_t elapsed_ns) {
  RecentLoopUse& use = owner.recent_loop_use;
  if (std::exchange(use.period_began_ns, began_ns_) != began_ns_) {
    use.ns = use.main_sender_lead_ns = 0;
  }
  use.ns += elapsed_ns;
  busy_ns_ += elapsed_ns;
  if (sender == use.main_sender) {
    use.main_sender_lead_ns += elapsed_ns;
  } else if (use.main_sender_lead_ns >= elapsed_ns) {
    use.main_sender_lead_ns -= elapsed_ns;
  } else {
    use.main_sender = sender;
    use.main_sender_lead_ns = elapsed_ns - use.main_sender_lead_ns;
  }
  if (use.ns > busiest_ns_) {
    busiest_ = owner.number();
    busiest_ns_ = use.ns;
  }
}

void SaturationMonitor::end_period(std::uint64_t length_ns) {
  if (busy_ns_ < length_ns / 100 * saturated_percent) {
    named_ = no_sender;
    return;
  }
  const Compartment* const busiest = shared_.find_compartment(busiest_);
  // Where many share the time, no one of them is the cause.
  if (busiest == nullptr || busiest_ns_ < length_ns / 4 || named_ != no_sender) {
    return;
  }
  named_ = busiest_;
  const RecentLoopUse& use = busiest->recent_loop_use;
  const Compartment* const sender =
      use.main_sender_lead_ns > use.ns / 2 ? shared_.find_compartment(use.main_sender) : nullptr;
  shared_.journal.add(
      BH_LOG_WARNING, "loop_saturated", busiest->id(),
      fmt::format("the loop has had no time to spare for {}, and callbacks of {} took {}% of it{}",
                  duration_text(static_cast<std::uint32_t>(period_ns_ / ns_per_ms)), busiest->id(),
                  std::min<std::uint64_t>(busiest_ns_ * 100 / length_ns, 100),
                  sender != nullptr
                      ? ", mostly for the calls, replies and events of " + sender->id()
                      : ""));
  if (sender == nullptr && !busiest->is_host()) {
    busiest->observer()->harm_detected("left the loop no time to spare");
  }
}

} // namespace bulkhead
