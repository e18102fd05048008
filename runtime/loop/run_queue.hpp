// The tasks that wait for one plugin. The loop lets such queues take turns.
//
// A queue has a lane for each sender of calls, replies and events, and one for the plugin's own
// timers and operations. A lane is first in, first out, so what one plugin sends to another arrives
// in the order sent. The lanes take turns, a task each, so a sender that floods delays only itself.
#pragma once

#include <cstdint>
#include <unordered_map>

#include "base/task.hpp"

namespace bulkhead {

// The number of a compartment. None is used twice in one runtime.
using SenderId = std::uint64_t;
inline constexpr SenderId no_sender = 0;

// A lane waits while it has either of these.
enum class Pause : std::uint8_t {
  sender_is_behind = 1, // too many bytes of replies wait for the sender
  helper_is_behind = 2  // the plugin's helper has enough from this sender to work on
};

class RunQueue : public Link<RunQueue> {
public:
  // It is in `ready` whenever it has a task that may run. Its time counts as that of `owner`.
  RunQueue(List<RunQueue>& ready, SenderId owner) : ready_(ready), owner_(owner) {}

  [[nodiscard]] SenderId owner() const { return owner_; }

  // A task that is queued already keeps its place. Only a sender's first task may allocate.
  void push(Task& task, SenderId sender = no_sender) {
    if (!task.linked()) {
      Lane& lane = lane_of(sender);
      lane.tasks.push_back(task);
      offer(lane);
    }
  }

  // For a task that has just been taken, and finds that it has to wait.
  void put_back(Task& task, SenderId sender);

  // The next task, or null if none may run.
  Task* take();

  // The sender of the task that was taken last.
  [[nodiscard]] SenderId current_sender() const { return current_sender_; }

  // For work that is done for a sender outside the queue's own turn.
  void set_current_sender(SenderId sender) { current_sender_ = sender; }

  // Runs this sender's tasks now, out of turn.
  void flush(SenderId sender);

  void set_paused(SenderId sender, Pause reason, bool paused);
  void set_all_paused(bool paused);
  void resume_everything();

  // Queues `then` once all tasks that wait now have run. If none waits, it returns false instead.
  bool after_waiting_tasks(Task& then);
  void cancel_after_waiting_tasks();

  [[nodiscard]] bool empty() const;

  // Lane by lane, each in its order. `visit` may remove the task that it is given.
  template <class Visit> void for_each_task(Visit visit) {
    own_.tasks.for_each(visit);
    for (auto& [sender, lane] : lanes_) {
      lane.tasks.for_each(visit);
    }
  }

  // How long its tasks have run in all.
  [[nodiscard]] std::uint64_t used_ns() const { return used_ns_; }

private:
  friend class Loop;

  // The end of what waited in a lane when `after_waiting_tasks` was called.
  struct EndMark final : Task {
    explicit EndMark(RunQueue& of) : queue(of) {}
    void run() override;
    RunQueue& queue;
  };

  struct Lane : Link<Lane> {
    Lane(RunQueue& queue, SenderId from) : sender(from), end_mark(queue) {}

    SenderId sender;
    List<Task> tasks;
    EndMark end_mark;
    std::uint8_t pauses = 0;
    bool used_lately = true;
  };

  Lane& lane_of(SenderId sender) {
    if (sender == no_sender) {
      return own_;
    }
    return sender == latest_->sender ? *latest_ : find_or_add_lane(sender);
  }
  Lane& find_or_add_lane(SenderId sender);
  void drop_unused_lanes();
  template <class Visit> void for_each_lane(Visit visit);

  // Gives a lane that has tasks its place in the turns.
  void offer(Lane& lane) {
    if (lane.pauses == 0 && !lane.linked()) {
      turns_.push_back(lane);
    }
    if (!linked() && has_turns()) {
      ready_.push_back(*this);
    }
  }
  [[nodiscard]] bool has_turns() const { return !all_paused_ && !turns_.empty(); }

  List<RunQueue>& ready_;
  const SenderId owner_;
  List<Lane> turns_;
  Lane own_{*this, no_sender};
  std::unordered_map<SenderId, Lane> lanes_;
  Lane* latest_ = &own_; // spares most lookups
  std::size_t drop_lanes_at_ = 16;
  SenderId current_sender_ = no_sender;
  bool all_paused_ = false;
  Task* after_marks_ = nullptr;
  std::size_t marks_ = 0;

  // The loop's.
  std::int64_t credit_ns_ = 0;
  std::uint64_t used_ns_ = 0;
};

inline Task* RunQueue::take() {
  const Lane* first_to_yield = nullptr;
  while (has_turns()) {
    Lane& lane = turns_.pop_front();
    if (lane.tasks.empty()) {
      continue; // its tasks were destroyed
    }
    if (lane.tasks.front().yields && &lane != first_to_yield) {
      first_to_yield = first_to_yield != nullptr ? first_to_yield : &lane;
      turns_.push_back(lane);
      continue;
    }
    Task& task = lane.tasks.pop_front();
    if (!lane.tasks.empty()) {
      turns_.push_back(lane);
    }
    current_sender_ = lane.sender;
    return &task;
  }
  return nullptr;
}

} // namespace bulkhead
