#include "session-cache/session_cache.hpp"

#include <fmt/format.h>

namespace bulkhead::sessions {
namespace {

constexpr std::size_t max_unanswered_calls = 4096;
constexpr std::size_t max_reads_at_once = 16;
constexpr std::uint32_t slot_wait_ms = 60'000;
constexpr std::uint32_t auto_prune_period_ms = 24 * 3600 * 1000;

} // namespace

SessionCache::SessionCache(bh::Context context, const Config& config)
    : context_(context), cache_{context, read_settings(config, context.home())},
      status_(context, cache_.settings), runner_(cache_, status_),
      scheduler_(
          cache_, runner_, status_,
          {[this] { after_scan(); }, [this](const Error& cause) { after_long_shortage(cause); }}),
      watcher_(cache_, runner_, status_, scheduler_), unanswered_(max_unanswered_calls),
      reads_(max_reads_at_once), pruning_(context) {}

void SessionCache::start(bh::Request request) {
  context_.set_loading(true);
  status_.update_report();
  scheduler_.request();
  request.reply();
}

Task<Value> SessionCache::perform(std::string_view caller, std::string_view method, Action action) {
  if (unanswered_.count(caller) >= max_unanswered_calls) {
    co_return Error{BH_ERROR_OVERFLOW,
                    fmt::format("4,096 calls of {} wait for sessions already", caller),
                    "wait for some replies before making more calls", true};
  }
  const bh::Turns::Turn counted = *co_await unanswered_.take(caller);
  if (action.needs_load && !loaded_) {
    co_await awaiting_load_.wait();
    if (!loaded_) {
      co_return load_failure_;
    }
  }
  if (!action.work) {
    co_return status_.details();
  }
  Progress progress;
  bh::Turns& own_queue = action.edits ? edits_ : reads_;
  const bh::Turns::Turn own_turn = *co_await own_queue.take(caller);
  if (!action.edits) {
    co_return co_await run_job(action, progress);
  }
  const bh::Turns::Turn only_edit = *co_await editing_.take();
  const bh::Resource publisher = runner_.publish_progress(std::string(method), progress);
  const bh::ScopeExit after_edit(context_, [this] {
    if (status_.state().last_scan.single_file) {
      scheduler_.request(); // the edit may have unpacked it
    }
  });
  co_return co_await run_job(action, progress);
}

Task<Value> SessionCache::run_job(const Action& action, Progress& progress) {
  Result<Value> reply = Value();
  const JobRunner::Work work = [&](JobFiles& disk) {
    reply = action.work(disk, progress);
    return Result<>();
  };
  const JobOptions options{action.needs_files ? 1U : 0U, slot_wait_ms, true};
  *co_await runner_.run(work, options);
  co_return std::move(reply);
}

void SessionCache::after_scan() {
  if (std::exchange(loaded_, true)) {
    return;
  }
  context_.publish("sessions.loaded", status_.details());
  awaiting_load_.wake_all();
  if (cache_.settings.watch) {
    watcher_.start();
  }
  if (cache_.settings.auto_prune) {
    pruning_.start(prune_daily());
  } else {
    context_.set_loading(false);
  }
}

// The scan goes on trying, but neither the boot nor a caller should wait for it any longer.
void SessionCache::after_long_shortage(const Error& cause) {
  watcher_.drop_watch();
  context_.set_loading(false);
  load_failure_ = {cause.status, "the records cannot be loaded yet: " + cause.reason, cause.fix,
                   true};
  awaiting_load_.wake_all();
}

Task<> SessionCache::prune_daily() {
  for (;;) {
    Task<Value> pruning = perform("", "prune", prune_action(cache_, {}));
    const Result<Value> reply = co_await pruning;
    if (!reply) {
      context_.add_event("prune_refused", reply.error().reason);
    } else if (const std::int64_t pruned = (*reply)["pruned"].integer_or(0); pruned != 0) {
      context_.add_event("pruned",
                         fmt::format("moved {} orphans to {}", pruned, cache_.settings.trash()));
    }
    context_.set_loading(false);
    *co_await context_.sleep(auto_prune_period_ms);
  }
}

} // namespace bulkhead::sessions
