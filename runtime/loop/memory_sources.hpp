// Work that another process announces in shared memory, without a system call.
//
// A source is awake or asleep. The loop looks at those that are awake in each step. Before it waits
// it puts them to sleep, and from then on the other process has to make a descriptor readable.
// Sleeping and waking cost about 10 microseconds, so while messages follow each other closely the
// loop first keeps looking for a moment. It stops doing so when that does not pay.
#pragma once

#include <cstdint>
#include <functional>

#include "base/list.hpp"

namespace bulkhead {

class MemorySource : public Link<MemorySource> {
public:
  // Queues a task if work has come, and says whether it has.
  virtual bool look() = 0;

  // Tells the other process whether it must wake this one.
  virtual void set_asleep(bool asleep) = 0;

protected:
  ~MemorySource() = default;
};

// Decides from the recent waits whether to spin before the next.
//
// It begins after some short waits in a row, and ends with a long one. A spin that finds work earns
// credit, and one that does not costs much more. Without credit it pauses, twice as long each time.
class SpinPolicy {
public:
  static constexpr std::uint64_t longest_spin_ns = 200'000;

  [[nodiscard]] bool should_spin() const { return short_waits_ >= short_waits_needed_; }
  void spun(bool found_work_in_time);
  void slept(std::uint64_t duration_ns);

private:
  static constexpr std::uint64_t longest_short_wait_ns = 300'000;
  static constexpr std::uint32_t fewest_needed = 8;
  static constexpr std::uint32_t most_needed = 1024;
  static constexpr int cost_of_a_miss = 8;
  static constexpr int first_credit = 3 * cost_of_a_miss;
  static constexpr int most_credit = 16 * cost_of_a_miss;

  std::uint32_t short_waits_ = 0; // in a row
  std::uint32_t short_waits_needed_ = fewest_needed;
  int credit_ = first_credit;
};

class MemorySources {
public:
  [[nodiscard]] bool any_awake() const { return !awake_.empty(); }
  void wake(MemorySource& source);

  // Each says whether work has come.
  bool look();
  bool spin(const std::function<bool()>& poll_descriptors);
  bool put_to_sleep();

  SpinPolicy policy;

private:
  List<MemorySource> awake_;
};

} // namespace bulkhead
