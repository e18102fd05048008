#include "budget/budget.hpp"

#include <fmt/format.h>

namespace bulkhead {
namespace {

// How long a claim that the pool cannot meet may keep back claims that it can.
constexpr std::uint32_t turn_ms = 100;

} // namespace

Budget::Budget(Loop& owner) : loop(owner), turn_(owner.timers(), [this] { ledger.pass_turn(); }) {}

void Budget::watch_turns() {
  if (!turn_.running() && ledger.holding_up()) {
    turn_.start(turn_ms);
  }
}

Result<Slots> Quota::take(SlotKind kind, std::uint32_t count) {
  if (!budget.ledger.take(*this, count)) {
    return deny(count);
  }
  return Slots(*this, kind, count);
}

Error Quota::deny(std::uint32_t count) {
  ++denied;
  Error error{BH_ERROR_QUOTA};
  error.retryable = count <= budget.ledger.attainable(*this);
  const std::string asked =
      fmt::format("{} asked for {} more descriptor{}", id_, count, count == 1 ? "" : "s");
  if (std::uint64_t{in_use()} + count > limit()) {
    error.reason = fmt::format("{}, and holds {} of its limit of {}", asked, in_use(), limit());
    error.fix = fmt::format("raise `fds.limit` of {}", id_);
  } else {
    error.reason = fmt::format("{}, and {} of the budget of {} are free for it", asked,
                               budget.ledger.available(*this), budget.ledger.budget());
    error.fix = fmt::format("give {} a larger `fds.reserve`, or {}", id_, budget.terms.remedy());
  }
  return error;
}

Slots::Slots(Quota& quota, SlotKind kind, std::uint32_t count)
    : quota_(&quota), kind_(kind), count_(count) {
  quota.held_[static_cast<std::size_t>(kind)] += count;
}

Slots::~Slots() {
  if (count_ != 0) {
    quota_->held_[static_cast<std::size_t>(kind_)] -= count_;
    quota_->budget.ledger.give_back(*quota_, count_);
    quota_->budget.watch_turns();
  }
}

Slots Slots::split(SlotKind kind, std::uint32_t count) {
  count_ -= count;
  quota_->held_[static_cast<std::size_t>(kind_)] -= count;
  return {*quota_, kind, count};
}

void Slots::swap(Slots& other) noexcept {
  std::swap(quota_, other.quota_);
  std::swap(kind_, other.kind_);
  std::swap(count_, other.count_);
}

SlotRequest::SlotRequest(Quota& quota)
    : quota_(quota), deadline_(quota.budget.loop.timers(), [this] {
        quota_.budget.ledger.withdraw(*this);
        quota_.budget.watch_turns();
        quota_.budget.loop.defer(*this);
      }) {}

void SlotRequest::ask(SlotKind kind, std::uint32_t count, std::uint32_t wait_ms, Done done) {
  withdraw();
  kind_ = kind;
  wanted_ = count;
  done_ = std::move(done);
  Ledger& ledger = quota_.budget.ledger;
  if (wait_ms != 0 && count != 0 && count <= ledger.attainable(quota_)) {
    ledger.submit(*this, quota_, count);
    if (Link<Claim>::linked()) {
      deadline_.start(wait_ms);
      quota_.budget.watch_turns();
    }
  } else if (ledger.take(quota_, count)) {
    granted();
  } else {
    quota_.budget.loop.defer(*this);
  }
}

void SlotRequest::withdraw() {
  deadline_.stop();
  quota_.budget.ledger.withdraw(*this);
  quota_.budget.watch_turns();
  Link<Task>::unlink();
  slots_ = {};
}

void SlotRequest::granted() {
  deadline_.stop();
  slots_ = Slots(quota_, kind_, wanted_);
  quota_.budget.loop.defer(*this);
}

void SlotRequest::run() {
  const Done done = std::move(done_); // it may destroy this, or ask again
  if (slots_.count() == wanted_) {
    done(std::move(slots_));
  } else {
    done(quota_.deny(wanted_));
  }
}

} // namespace bulkhead
