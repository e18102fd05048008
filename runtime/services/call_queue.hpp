// The calls that wait for a free instance of a pool. Their senders take turns, a call each.
//
// A waiting call is still its caller's, with its deadline and its share of the caller's limits, so
// the queue needs no bound on their number.
#pragma once

#include "services/party.hpp"

namespace bulkhead {

class Call;

class CallQueue : Pinned {
public:
  // While this exists, calls to `pool` wait here, and each puts `arrived` in its run queue.
  CallQueue(Party& pool, Task& arrived);
  ~CallQueue();

  void add(Task& dispatch, SenderId sender); // a Call::Dispatch
  void put_back(Task& dispatch, SenderId sender);

  // The call whose turn it is, or null. It is to get `serve_by` or `wait_again`.
  Call* take();

  void set_paused(SenderId sender, bool paused);

  // `visit` gets each Call::Dispatch, and may remove it.
  template <class Visit> void for_each(Visit visit) { waiting_.for_each_task(visit); }

private:
  Party& pool_;
  Task& arrived_;
  List<RunQueue> unused_; // no loop runs these tasks
  RunQueue waiting_{unused_, no_sender};
};

} // namespace bulkhead
