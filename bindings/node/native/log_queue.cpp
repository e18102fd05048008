#include "log_queue.hpp"

#include <algorithm>
#include <utility>

#include "text.hpp"

namespace bulkhead::node {
namespace {

// So at most 4,096 lines of a source wait.
constexpr std::size_t most_waiting_log_bytes = std::size_t{4} * 1024 * 1024;
constexpr std::size_t least_bytes_of_a_line = 1024;

} // namespace

LogQueue::LogQueue(Napi::Function log)
    : function_(Napi::ThreadSafeFunction::New(log.Env(), log, "bulkhead log", 0, 1)) {
  function_.Unref(log.Env());
}

void BH_CALL LogQueue::add(void* user, bh_log_level level, const char* source,
                           const char* message) try {
  std::shared_ptr<LogQueue> queue = static_cast<LogQueue*>(user)->shared_from_this();
  std::string from = printable_name(source);
  std::string line = printable(message);
  const std::size_t bytes = std::max(line.size(), least_bytes_of_a_line);
  if (!queue->take_room(from, bytes)) {
    return;
  }
  queue->function_.NonBlockingCall([queue, level, bytes, from = std::move(from),
                                    line = std::move(line)](Napi::Env env, Napi::Function log) {
    const auto say = [&](bh_log_level at, const std::string& who, const std::string& what) {
      log.Call(
          {Napi::Number::New(env, at), Napi::String::New(env, who), Napi::String::New(env, what)});
    };
    const std::size_t dropped = queue->give_room_back(from, bytes);
    say(level, from, line);
    if (dropped != 0) {
      say(BH_LOG_WARNING, "",
          std::to_string(dropped) + " messages of " + (from.empty() ? "the runtime" : from) +
              " were dropped, since the program was behind");
    }
  });
} catch (const std::bad_alloc&) {
}

bool LogQueue::take_room(const std::string& source, std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  Backlog& backlog = backlogs_[source];
  if (backlog.bytes >= most_waiting_log_bytes) {
    ++backlog.dropped;
    return false;
  }
  backlog.bytes += bytes;
  return true;
}

std::size_t LogQueue::give_room_back(const std::string& source, std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  const auto found = backlogs_.find(source);
  found->second.bytes -= bytes;
  return found->second.bytes == 0 ? backlogs_.extract(found).mapped().dropped : 0;
}

} // namespace bulkhead::node
