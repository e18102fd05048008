#include "services/held_calls.hpp"

#include <fmt/format.h>

#include "services/call.hpp"
#include "services/call_queue.hpp"
#include "text/quantities.hpp"

namespace bulkhead {

HeldCalls::HeldCalls(Party& provider, std::function<void()> demanded)
    : provider_(provider), demanded_(std::move(demanded)),
      overdue_(provider.loop().timers(), [this] { fail_overdue(); }) {}

void HeldCalls::begin(std::uint32_t limit_ms) {
  limit_ms_ = limit_ms;
  overdue_.start(waiting_.empty() ? BH_FOREVER : 0);
  if (active()) {
    return;
  }
  provider_.set_held_calls(this);
  const auto take_back = [this](Task& task) {
    auto* const dispatch = dynamic_cast<Call::Dispatch*>(&task);
    if (dispatch != nullptr && dispatch->call.take_back_from(provider_)) {
      add(*dispatch);
    }
  };
  if (CallQueue* const waiting = provider_.call_queue()) {
    waiting->for_each(take_back);
  }
  if (provider_.has_loans()) {
    provider_.loans().waiting.for_each(take_back);
  }
  provider_.queue.for_each_task(take_back);
}

void HeldCalls::end() {
  provider_.set_held_calls(nullptr);
  overdue_.stop();
  while (!waiting_.empty()) {
    static_cast<Call::Dispatch&>(waiting_.pop_front()).call.release();
  }
}

void HeldCalls::add(Task& dispatch) {
  const bool is_first = waiting_.empty();
  static_cast<Call::Dispatch&>(dispatch).held_since_ns = provider_.loop().now_ns();
  waiting_.push_back(dispatch);
  if (is_first) {
    overdue_.start(limit_ms_);
    demanded_();
  }
}

void HeldCalls::fail_overdue() {
  const std::uint64_t now = provider_.loop().now_ns();
  while (!waiting_.empty() && limit_ms_ != BH_FOREVER) {
    const auto& oldest = static_cast<Call::Dispatch&>(waiting_.front());
    const std::uint64_t waited_ms = (now - oldest.held_since_ns) / ns_per_ms;
    if (waited_ms < limit_ms_) {
      return overdue_.start(limit_ms_ - static_cast<std::uint32_t>(waited_ms));
    }
    overdue_.start(1); // in case there is no memory for the error
    oldest.call.give_up({BH_ERROR_UNAVAILABLE,
                         fmt::format("{} did not come back within {}, which is its `hold_calls`",
                                     provider_.id(), duration_text(limit_ms_)),
                         "see the report for why it is down", true});
  }
}

} // namespace bulkhead
