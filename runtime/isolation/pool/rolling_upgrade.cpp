#include "isolation/pool/rolling_upgrade.hpp"

#include <algorithm>
#include <utility>

namespace bulkhead {

RollingUpgrade::RollingUpgrade(PoolTemplate& from, PoolTemplate& to, Quota& quota,
                               InstancePool::Done done, std::function<void()> review)
    : from_(from), to_(to), quota_(quota), done_(std::move(done)), review_(std::move(review)),
      deadline_(from.loop().timers(), [this] {
        refuse_turn(step_ == Step::draining
                        ? Error{BH_ERROR_TIMEOUT, "its calls did not end in time",
                                "raise its `stop_timeout`; or restart it, if a caller keeps a "
                                "stream to it open"}
                        : Error{BH_ERROR_TIMEOUT, "its state could not be saved in time",
                                "raise its `stop_timeout`"});
      }) {}

void RollingUpgrade::go_back(Error why) {
  if (failure_) {
    return;
  }
  failure_ = std::move(why);
  if (turn_ != nullptr && step_ != Step::saved) {
    if (step_ == Step::saving) {
      turn_->module()->cancel_save();
    }
    deadline_.stop();
    std::exchange(turn_, nullptr)->set_draining(false);
  }
  review_();
}

void RollingUpgrade::call_off() {
  done_ = nullptr;
  go_back(Operation::cancelled());
}

// On the way back there is nothing better to fall back to.
void RollingUpgrade::refuse_turn(Error why) {
  if (!failure_) {
    return go_back(std::move(why));
  }
  if (step_ == Step::saving) {
    turn_->module()->cancel_save();
  }
  saved(Handover());
}

void RollingUpgrade::instance_has_started(const PoolInstance& instance) {
  if (instance.handover != nullptr) {
    handover_.reset();
  }
}

void RollingUpgrade::instance_has_gone(const PoolInstance& instance) {
  if (turn_ == &instance) {
    turn_ = nullptr;
    deadline_.stop();
  }
}

bool RollingUpgrade::advance(std::list<PoolInstance>& instances, std::size_t size) {
  if (!failure_ && !to_.is_ready()) {
    return false;
  }
  const auto is_unwanted = [this](const PoolInstance& each) { return &each.source() != &wanted(); };
  for (PoolInstance& instance : instances) {
    if (is_unwanted(instance) && !instance.has_started()) {
      instance.dismiss();
    }
  }
  // On the way back, the old code may be failing too. That must not hold the new one in place.
  const bool is_full = std::cmp_equal(std::ranges::count_if(instances, &PoolInstance::is_up), size);
  const bool is_starting = std::ranges::any_of(
      instances, [](const PoolInstance& each) { return !each.is_spare() && !each.is_up(); });
  if (turn_ == nullptr && !is_starting && (is_full || failure_)) {
    const auto next = std::ranges::find_if(
        instances, [&](const PoolInstance& each) { return is_unwanted(each) && each.is_up(); });
    if (next != instances.end()) {
      begin_turn(*next);
    }
  }
  if (turn_ != nullptr) {
    take_step();
  }
  return std::ranges::none_of(instances, is_unwanted) && (is_full || (failure_ && !is_starting));
}

void RollingUpgrade::begin_turn(PoolInstance& instance) {
  turn_ = &instance;
  step_ = Step::draining;
  instance.set_draining(true);
  deadline_.start(instance.policy.stop_timeout_ms + instance.settings().pool.call_timeout_ms);
}

void RollingUpgrade::take_step() {
  if (step_ == Step::draining && turn_->calls() == 0 && turn_->is_up()) {
    step_ = Step::saving;
    deadline_.start(turn_->policy.stop_timeout_ms);
    turn_->module()->save([this](Result<Handover> handover) { saved(std::move(handover)); });
  }
}

void RollingUpgrade::saved(Result<Handover> handover) {
  Result<Slots> slots =
      handover
          ? quota_.take(SlotKind::process, static_cast<std::uint32_t>(handover->listeners.size()))
          : handover.error();
  if (!slots) {
    return refuse_turn({slots.status(), "its state could not be saved: " + slots.error().reason,
                        slots.error().fix});
  }
  handover_ = std::move(*handover);
  handover_->slots = std::move(*slots);
  step_ = Step::saved;
  deadline_.stop();
  turn_->dismiss();
  review_();
}

void RollingUpgrade::finish() {
  if (done_) {
    done_(failure_ ? Result<InstancePool::Upgraded>(*failure_)
                   : InstancePool::Upgraded{to_.shared_manifest(), to_.library_file});
  }
}

} // namespace bulkhead
