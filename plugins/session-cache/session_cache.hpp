// One instance of the plugin: it joins the parts, and decides when each call runs.
//
// Every limit and queue is kept for each caller, so a caller who floods the service waits for its
// own calls, and is the only one to be refused.
#pragma once

#include <bulkhead/cpp/methods.hpp>
#include <bulkhead/cpp/turns.hpp>

#include "session-cache/scanning/change_watcher.hpp"
#include "session-cache/service/methods.hpp"

namespace bulkhead::sessions {

class SessionCache {
public:
  using Config = sessions::Config;
  SessionCache(bh::Context context, const Config& config);

  void start(bh::Request request);
  Task<> stop() { return scheduler_.stop(); }
  static bh::Methods<SessionCache> methods();

private:
  template <Action (*action_for)(Cache&, View)> Task<Value> answer(const bh::Call& call) {
    return perform(call.caller, call.method, action_for(cache_, call.arguments));
  }
  Task<Value> perform(std::string_view caller, std::string_view method, Action action);
  Task<Value> run_job(const Action& action, Progress& progress);

  void after_scan();
  void after_long_shortage(const Error& cause);
  Task<> prune_daily();

  bh::Context context_;
  Cache cache_;
  Status status_;
  JobRunner runner_;
  ScanScheduler scheduler_;
  ChangeWatcher watcher_;

  bool loaded_ = false;
  Error load_failure_; // for the calls that are woken before the load has ended
  bh::WaitList awaiting_load_;
  bh::Turns unanswered_; // these three by caller
  bh::Turns reads_;
  bh::Turns edits_;
  bh::Turns editing_; // one edit of all callers at a time
  bh::Tasks pruning_;
};

} // namespace bulkhead::sessions
