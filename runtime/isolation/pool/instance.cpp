#include "isolation/pool/instance.hpp"

#include <algorithm>

#include "isolation/blame.hpp"
#include "services/call.hpp"

namespace bulkhead {
namespace {

// Long enough for a loop that is not blocked to get on to its next callback.
constexpr std::uint32_t second_look_ms = 100;

} // namespace

PoolInstance::GivenCall::GivenCall(PoolInstance& instance, bh_handle call)
    : number(++instance.calls_given_), timeout(instance.loop().timers(), [this, &instance, call] {
        instance.timed_out(call, *this);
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

// A call may be late only because another blocks the loop. That one's own timeout then blames it.
// If nobody can tell whose callback it is, as in Python, all calls share the blame.
void PoolInstance::timed_out(bh_handle handle, GivenCall& call) {
  const CallBoard* const board = isolated()->helper().board();
  const std::uint64_t on_loop = board != nullptr ? board->on_loop.load() : CallBoard::nothing;
  bool is_culprit = true;
  if (calls_.size() > 1 && on_loop != CallBoard::nothing && on_loop != handle &&
      std::count(board->in_jobs.begin(), board->in_jobs.end(), handle) == 0) {
    const std::uint64_t callbacks = board->callbacks;
    const std::optional<std::uint64_t> before = std::exchange(call.callbacks_at_timeout, callbacks);
    const auto blocker = calls_.find(on_loop);
    if (!before || (before == callbacks && blocker != calls_.end() &&
                    blocker->second.timeout.running() && !blocker->second.callbacks_at_timeout)) {
      return call.timeout.start(second_look_ms);
    }
    is_culprit = before != callbacks;
  }
  if (is_culprit && !isolated()->is_doomed()) {
    fatal_call_ = call.abandoned;
  }
  isolated()->end_for_timeout(is_culprit ? handle : CallBoard::no_call);
}

void PoolInstance::request_abandoned(bh_handle request, const Call& call) noexcept try {
  if (const auto found = calls_.find(request); found != calls_.end()) {
    call.describe(found->second.abandoned.emplace(), loop().now_ns());
  }
} catch (const std::bad_alloc&) {
  // It is only missing from the lists.
}

CallRecord PoolInstance::as_of_now(CallRecord record) const {
  record.ran_ns = loop().now_ns() - record.began_ns - record.waited_ns;
  return record;
}

void PoolInstance::list_abandoned(std::vector<CallRecord>& records) const {
  for (const auto& [handle, call] : calls_) {
    if (call.abandoned) {
      records.push_back(as_of_now(*call.abandoned));
    }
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
  if (has_ended_in_call_ && calls_.size() == 1) {
    fatal_call_ = calls_.begin()->second.abandoned;
  }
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

// It has given up, unless its helper was lost. A call that nobody waits for has no other way into
// the report.
void PoolInstance::about_to_fail() {
  has_ended_in_call_ = has_ended_in_call_ || !calls_.empty();
  if (fatal_call_) {
    const CallRecord fatal = as_of_now(*fatal_call_);
    const Error error{status_of_culprit(cause()->code), cause()->error.reason};
    reported().usage.notable_calls.consider(fatal.elapsed_ns(), error,
                                            [&](CallRecord& record) { record = fatal; });
  }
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
