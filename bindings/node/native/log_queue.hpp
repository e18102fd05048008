// Carries log lines from any thread to the program's `log`.
//
// No thread may wait for JavaScript, so lines are dropped when too many wait. Each source has room
// of its own: a plugin that floods the log loses only its own lines, and a warning says how many.
#pragma once

#include <bulkhead/host.h>
#include <napi.h>

#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

namespace bulkhead::node {

class LogQueue : public std::enable_shared_from_this<LogQueue> {
public:
  explicit LogQueue(Napi::Function log);

  // A bh_log_fn, whose `user` is the queue.
  static void BH_CALL add(void* user, bh_log_level level, const char* source, const char* message);

  // The program must not end before the lines that wait have been delivered.
  void keep_program_alive(Napi::Env env) const { function_.Ref(env); }

  // After the last `add`.
  void close() const { function_.Release(); }

private:
  struct Backlog {
    std::size_t bytes = 0;
    std::size_t dropped = 0;
  };

  bool take_room(const std::string& source, std::size_t bytes);

  // Once nothing of the source's waits any more, it gives the number of its dropped lines.
  std::size_t give_room_back(const std::string& source, std::size_t bytes);

  Napi::ThreadSafeFunction function_;
  std::mutex mutex_; // for `backlogs_`
  std::unordered_map<std::string, Backlog> backlogs_;
};

} // namespace bulkhead::node
