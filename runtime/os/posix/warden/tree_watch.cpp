#include "os/posix/warden/tree_watch.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <csignal>

#include "os/posix/descriptor.hpp"
#include "os/posix/kernel.hpp"
#include "text/quantities.hpp"

namespace bulkhead::os {
namespace {

constexpr std::int64_t ms_in_ns = 1'000'000;

constexpr std::int64_t throttling_interval_ms = 10;
constexpr std::int64_t shortest_interval_ms = 2;
constexpr std::int64_t longest_busy_interval_ms = 50;

// An alarm misses a new child of a process that has hardly run, and one long system call.
constexpr std::int64_t sleeping_interval_for_memory_ms = 100;
constexpr std::int64_t sleeping_interval_ms = 250;
constexpr long alarm_after_ns = ms_in_ns;
constexpr std::size_t most_alarms = 64;

// About as fast as the kernel hands out pages.
constexpr std::uint64_t bytes_filled_in_a_ms = std::uint64_t{4} << 20U;

// However close to its limit a tree is, looking at it takes at most this part of the warden's time.
constexpr std::int64_t survey_pause_factor = 8;

std::optional<clockid_t> clock_of(pid_t process) {
  clockid_t clock{};
  return ::clock_getcpuclockid(process, &clock) == 0 ? std::optional(clock) : std::nullopt;
}

std::int64_t cpu_time_of(pid_t process) {
  return static_cast<std::int64_t>(cpu_ns_of(process));
}

} // namespace

TreeWatch::TreeWatch(const TreeLimits& limits, int channel)
    : limits_(limits), channel_(channel), busy_interval_ms_(shortest_interval_ms) {
  if (limits.cpu_percent != 0) {
    throttle_.emplace(limits.cpu_percent);
  }
}

int TreeWatch::timeout_ms() const {
  if (!throttle_ && limits_.memory_bytes == 0) {
    return INT_MAX;
  }
  const std::int64_t left_ns = next_look_ns_ - read_clock_ns(CLOCK_MONOTONIC);
  return static_cast<int>(std::max<std::int64_t>((left_ns + ms_in_ns - 1) / ms_in_ns, 0));
}

void TreeWatch::look_again_in(std::int64_t ms) {
  next_look_ns_ = read_clock_ns(CLOCK_MONOTONIC) + ms * ms_in_ns;
}

std::optional<WardenNote> TreeWatch::check() {
  if (timeout_ms() != 0) {
    return std::nullopt;
  }
  // No process gets memory or a child without using the CPU.
  const bool none_has_run = !times_.empty() && std::ranges::all_of(times_, [](const auto& each) {
    return cpu_time_of(each.first) == each.second;
  });
  if (none_has_run && times_.size() <= most_alarms &&
      !(throttle_ && throttle_->has_stopped_them())) {
    sleep();
    return std::nullopt;
  }
  wake();
  return survey();
}

std::optional<WardenNote> TreeWatch::survey() {
  const std::int64_t before_ns = read_clock_ns(CLOCK_THREAD_CPUTIME_ID);
  const CpuTimes before_listing = [&] {
    CpuTimes known = times_;
    for (auto& [process, time] : known) {
      time = cpu_time_of(process);
    }
    return known;
  }();
  const std::vector<TreeMember> tree = process_tree();
  CpuTimes now;
  times_.clear();
  for (const TreeMember& member : tree) {
    now[member.process] = cpu_time_of(member.process);
    // So that what a process does during the listing counts as new at the next look.
    const auto known = before_listing.find(member.process);
    times_[member.process] = known != before_listing.end() ? known->second : -1;
  }
  const WardenNote::Kind kind =
      limits_.memory_bytes != 0 ? WardenNote::Kind::memory_limit : WardenNote::Kind::cpu_limit;
  if (tree.size() == most_processes_in_tree) {
    return WardenNote{kind, {"it had more processes than the 4,096 that can be watched"}};
  }
  busy_interval_ms_ = throttle_ ? throttling_interval_ms : longest_busy_interval_ms;
  if (const std::uint64_t limit = limits_.memory_bytes; limit != 0) {
    const std::uint64_t used =
        limits_.forks != 0 ? end_instances_past_limit(tree) : gauge_.bytes(tree, limit);
    if (used > limit) {
      return WardenNote{kind, {"it used " + size_text(used)}};
    }
    busy_interval_ms_ = std::clamp(static_cast<std::int64_t>((limit - used) / bytes_filled_in_a_ms),
                                   shortest_interval_ms, busy_interval_ms_);
  }
  if (throttle_ && !throttle_->adjust(tree, now)) {
    return WardenNote{WardenNote::Kind::cpu_limit, {"it kept running when it was paused"}};
  }
  const std::int64_t cost_ns = read_clock_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;
  look_again_in(std::max(busy_interval_ms_, cost_ns * survey_pause_factor / ms_in_ns));
  return std::nullopt;
}

// The first of the tree is the template. Gives the most that any process uses which is not ended.
std::uint64_t TreeWatch::end_instances_past_limit(const std::vector<TreeMember>& tree) {
  std::erase_if(instance_gauges_,
                [this](const auto& each) { return !times_.contains(each.first); });
  std::uint64_t most = 0;
  for (const TreeMember& member : tree) {
    const std::uint64_t used =
        instance_gauges_[member.process].bytes({member}, limits_.memory_bytes);
    if (used <= limits_.memory_bytes || &member == tree.data()) {
      most = std::max(most, used);
      continue;
    }
    // Its parent may have reaped it meanwhile, and the id may be a stranger's by now.
    const Descriptor handle(static_cast<int>(kernel(SYS_pidfd_open, member.process, 0)));
    if (is_in_tree(member.process)) {
      kernel(SYS_pidfd_send_signal, handle.get(), SIGSTOP, 0, 0); // the note may have to wait
      tell_host({WardenNote::Kind::memory_limit,
                 {"it used " + size_text(used), "", std::to_string(member.process)}});
      kernel(SYS_pidfd_send_signal, handle.get(), SIGKILL, 0, 0);
    }
  }
  return most;
}

void TreeWatch::sleep() {
  look_again_in(limits_.memory_bytes != 0 ? sleeping_interval_for_memory_ms : sleeping_interval_ms);
  if (std::exchange(is_asleep_, true)) {
    return;
  }
  for (const auto& [process, time] : times_) {
    sigevent event{};
    event.sigev_notify = SIGEV_SIGNAL;
    event.sigev_signo = SIGIO;
    timer_t alarm{};
    if (const auto clock = clock_of(process);
        clock && ::timer_create(*clock, &event, &alarm) == 0) {
      const itimerspec once{{}, {0, alarm_after_ns}};
      ::timer_settime(alarm, 0, &once, nullptr);
      alarms_.push_back(alarm);
    }
  }
  ::fcntl(channel_, F_SETOWN, ::getpid());
  ::fcntl(channel_, F_SETFL, ::fcntl(channel_, F_GETFL) | O_ASYNC);
}

void TreeWatch::wake() {
  if (std::exchange(is_asleep_, false)) {
    std::ranges::for_each(std::exchange(alarms_, {}), ::timer_delete);
    ::fcntl(channel_, F_SETFL, ::fcntl(channel_, F_GETFL) & ~O_ASYNC);
    look_again_in(std::min(busy_interval_ms_, throttling_interval_ms));
  }
}

} // namespace bulkhead::os
