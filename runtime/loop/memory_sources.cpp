#include "loop/memory_sources.hpp"

#include <uv.h>

#include <algorithm>
#include <thread>

namespace bulkhead {

void SpinPolicy::spun(bool found_work_in_time) {
  credit_ = std::min(credit_ + (found_work_in_time ? 1 : -cost_of_a_miss), most_credit);
  if (credit_ == most_credit) {
    short_waits_needed_ = fewest_needed;
  } else if (credit_ <= 0) {
    credit_ = first_credit;
    short_waits_ = 0;
    short_waits_needed_ = std::min(short_waits_needed_ * 2, most_needed);
  }
}

void SpinPolicy::slept(std::uint64_t duration_ns) {
  short_waits_ = duration_ns <= longest_short_wait_ns ? short_waits_ + 1 : 0;
}

void MemorySources::wake(MemorySource& source) {
  if (!source.linked()) {
    source.set_asleep(false);
    awake_.push_back(source);
  }
}

bool MemorySources::look() {
  bool found = false;
  awake_.for_each([&](MemorySource& source) { found = source.look() || found; });
  return found;
}

// It yields, since the other process may be waiting for this very core. If a stranger takes the
// core instead, the work is found late, and that counts against spinning.
//
// What is slow to come may come on a descriptor, as the answer of a program does.
bool MemorySources::spin(const std::function<bool()>& poll_descriptors) {
  constexpr std::uint64_t without_polling_ns = 10'000;
  const std::uint64_t began_ns = uv_hrtime();
  std::uint64_t spun_ns = 0;
  bool found = false;
  while (!found && spun_ns < SpinPolicy::longest_spin_ns) {
    std::this_thread::yield();
    found = look() || (spun_ns > without_polling_ns && poll_descriptors());
    spun_ns = uv_hrtime() - began_ns;
  }
  policy.spun(found && spun_ns < SpinPolicy::longest_spin_ns);
  return found;
}

bool MemorySources::put_to_sleep() {
  bool found = false;
  while (!awake_.empty()) {
    MemorySource& source = awake_.pop_front();
    source.set_asleep(true);
    found = source.look() || found; // what came just before has woken nobody
  }
  return found;
}

} // namespace bulkhead
