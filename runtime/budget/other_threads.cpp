#include "budget/other_threads.hpp"

#include <algorithm>
#include <utility>

namespace bulkhead {
namespace {

// `bulkhead-job` and `bulkhead-wake` are left out: they run code of plugins and of the host.
bool is_thread_of_runtime(os::ThreadId thread) {
  const std::string name = os::name_of_thread(thread);
  return name == "bh-lifeboat" || name == "bh-control" || name == "bh-tethers" ||
         name == "bulkhead-watch" || name == "bulkhead-spawn";
}

} // namespace

// A thread that has ended stays until the next mark, since it has run to get there.
bool OtherThreads::update_list() {
  const auto exists = [](const auto& known) {
    return os::read_thread_clock(known.first).has_value();
  };
  if (os::count_threads() == threads_.size() && std::ranges::all_of(threads_, exists)) {
    return true;
  }
  const std::optional<std::vector<os::ThreadId>> listed = os::list_threads();
  if (!listed) {
    return false;
  }
  if (!is_marked_) {
    std::erase_if(threads_,
                  [&](const auto& known) { return std::ranges::count(*listed, known.first) == 0; });
  }
  for (const os::ThreadId id : *listed) {
    if (!threads_.contains(id)) {
      threads_.emplace(id, Thread{.is_runtimes = is_thread_of_runtime(id)});
    }
  }
  return true;
}

void OtherThreads::mark() {
  is_marked_ = false;
  if (!update_list()) {
    return;
  }
  for (auto& [id, thread] : threads_) {
    thread.clock = thread.is_runtimes ? std::nullopt : os::read_thread_clock(id);
  }
  marker_ = os::own_thread_id();
  is_marked_ = true;
}

bool OtherThreads::has_run(os::ThreadId id, Thread& thread) const {
  if (id == marker_ || thread.is_runtimes ||
      (thread.clock && os::read_thread_clock(id) == thread.clock)) {
    return false;
  }
  // A thread names itself, so it may have been listed before it had.
  if (!std::exchange(thread.name_is_final, true)) {
    thread.is_runtimes = is_thread_of_runtime(id);
  }
  return !thread.is_runtimes;
}

bool OtherThreads::may_have_run() {
  is_marked_ = is_marked_ && marker_ == os::own_thread_id() && update_list() &&
               std::ranges::none_of(
                   threads_, [this](auto& known) { return has_run(known.first, known.second); });
  return !is_marked_;
}

} // namespace bulkhead
