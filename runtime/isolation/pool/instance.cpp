#include "isolation/pool/instance.hpp"

#include <algorithm>

#include "services/call.hpp"

namespace bulkhead {

PoolInstance::GivenCall::GivenCall(PoolInstance& instance, bh_handle call)
    : number(++instance.calls_given_), timeout(instance.loop().timers(), [&instance, call] {
        instance.isolated()->end_for_timeout(call);
      }) {}

PoolInstance::PoolInstance(Plugin& pool, PoolTemplate& source, RunQueue& pools_queue, Task& review,
                           Task& place_freed)
    : PoolMember(pool, {source.id(), source.settings(), source.policy}, pools_queue, review),
      source_(source), pools_queue_(pools_queue), place_freed_(place_freed) {
  policy.stop_timeout_ms = pool.policy.stop_timeout_ms;
}

std::unique_ptr<IsolatedModule> PoolInstance::make_module() {
  return source_.make_instance_module(*this, *this);
}

bool PoolInstance::is_worn_out() const {
  const PoolSettings& pool = settings().pool;
  return calls_given_ != 0 &&
         ((pool.recycle_calls != 0 && calls_given_ >= pool.recycle_calls) ||
          (pool.recycle_memory != 0 && remote()->usage().memory_bytes > pool.recycle_memory));
}

bool PoolInstance::takes_calls() const {
  return is_up() && !is_draining_ && calls_.size() < settings().pool.calls_at_once() &&
         !is_worn_out();
}

bool PoolInstance::has_room_for_files_of(const Call& call) {
  return call.lent_files() == 0 || loans().has_room_for(call.lent_files(), file_allowance);
}

void PoolInstance::serve(Call& call) {
  const Provided& service =
      *std::ranges::find(manifest()->provides, call.service(), &Provided::name);
  call.serve_by(
      {this, instance(), service.version, self(), service.serve, service.abandoned, service.flags});
}

void PoolInstance::start_timeout_of(GivenCall& call) const {
  if (const std::uint32_t limit_ms = settings().pool.call_timeout_ms; limit_ms != 0) {
    call.timeout.start(limit_ms);
  }
}

// One that waits behind others in the helper has its time only from when it begins. The heartbeat,
// or the timeout of one of those, bounds that wait.
void PoolInstance::call_sent(bh_handle call) {
  GivenCall& given = calls_.try_emplace(call, *this, call).first->second;
  if (settings().pool.calls_at_once() == 1) {
    start_timeout_of(given);
  }
}

bool PoolInstance::has_timed_call() const {
  return std::ranges::any_of(calls_,
                             [](const auto& call) { return call.second.timeout.running(); });
}

bool PoolInstance::received(const Frame& frame) {
  if (frame.type() == MessageType::begun) {
    if (const auto found = calls_.find(frame.number(0));
        found != calls_.end() && !std::exchange(found->second.has_begun, true) &&
        !found->second.timeout.running() && !isolated()->is_doomed()) {
      start_timeout_of(found->second);
    }
    return true;
  }
  if (frame.type() == MessageType::answer && calls_.erase(frame.number(0)) != 0) {
    has_answered_ = true;
    pools_queue_.push(place_freed_);
    if (calls_.empty() && (is_draining_ || is_worn_out())) {
      review_soon();
    }
  }
  return false;
}

// A call that has timed out without beginning is not sent round for ever.
void PoolInstance::helper_lost(bool has_said_all) {
  std::map<std::uint32_t, bh_handle, std::greater<>> unbegun; // each goes to the head of the queue
  for (const auto& [handle, call] : calls_) {
    const bool has_timed_out = settings().pool.call_timeout_ms != 0 &&
                               settings().pool.calls_at_once() == 1 && !call.timeout.running();
    if (has_said_all && !call.has_begun && !has_timed_out) {
      unbegun.emplace(call.number, handle);
    }
  }
  has_ended_in_call_ = unbegun.size() != calls_.size();
  calls_.clear();
  for (const auto& [number, handle] : unbegun) {
    auto* const request = find<Call::Incoming>(handle);
    if (request != nullptr && !request->call.wait_again()) {
      remove(*request);
      request->answer(
          Error{BH_ERROR_UNAVAILABLE, id() + " ended before it began this call", {}, true});
    }
  }
  pools_queue_.push(place_freed_);
}

// It has given up, unless its helper was lost.
void PoolInstance::about_to_fail() {
  has_ended_in_call_ = has_ended_in_call_ || !calls_.empty();
}

const char* PoolInstance::state() const {
  if (is_dismissed() || (has_started() && !is_up())) {
    return "stopping";
  }
  if (!has_started()) {
    return is_wanted_ ? "starting" : "spare";
  }
  return calls_.empty() ? "idle" : "busy";
}

} // namespace bulkhead
