#include "services/call_queue.hpp"

#include "services/call.hpp"

namespace bulkhead {

CallQueue::CallQueue(Party& pool, Task& arrived) : pool_(pool), arrived_(arrived) {
  pool.set_call_queue(this);
}

// Each call then finds that the pool takes no more.
CallQueue::~CallQueue() {
  pool_.set_call_queue(nullptr);
  for_each([this](Task& dispatch) {
    dispatch.unlink();
    pool_.defer(dispatch);
  });
}

void CallQueue::add(Task& dispatch, SenderId sender) {
  waiting_.push(dispatch, sender);
  pool_.defer(arrived_);
}

void CallQueue::put_back(Task& dispatch, SenderId sender) {
  waiting_.put_back(dispatch, sender);
}

Call* CallQueue::take() {
  while (Task* const task = waiting_.take()) {
    Call& call = static_cast<Call::Dispatch*>(task)->call;
    if (!call.pauses_for_its_caller()) {
      return &call;
    }
    waiting_.put_back(*task, waiting_.current_sender());
  }
  return nullptr;
}

void CallQueue::set_paused(SenderId sender, bool paused) {
  waiting_.set_paused(sender, Pause::sender_is_behind, paused);
  pool_.defer(arrived_);
}

} // namespace bulkhead
