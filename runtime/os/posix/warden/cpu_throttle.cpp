#include "os/posix/warden/cpu_throttle.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <ctime>
#include <utility>

namespace bulkhead::os {
namespace {

constexpr std::int64_t second_in_ns = 1'000'000'000;

// A tree may save up its share of this long.
constexpr std::int64_t saving_period_ns = second_in_ns / 5;

// A system call that is under way runs on after a stop, but not for so long.
constexpr std::int64_t most_used_while_stopped_ns = 5 * second_in_ns;

struct ProcessFigures {
  char state = 0;
  std::int64_t ended_children_ns = 0;
};

ProcessFigures figures_of(pid_t process) {
  const std::string line = read_proc_file("/proc/" + std::to_string(process) + "/stat");
  ProcessFigures figures;
  long user = 0;
  long system = 0;
  std::sscanf(line.c_str() + (line.rfind(')') + 1),
              " %c %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %ld %ld", &figures.state, &user,
              &system);
  figures.ended_children_ns = (user + system) * (second_in_ns / ::sysconf(_SC_CLK_TCK));
  return figures;
}

std::int64_t ended_orphans_ns() {
  rusage used{};
  ::getrusage(RUSAGE_CHILDREN, &used);
  return (used.ru_utime.tv_sec + used.ru_stime.tv_sec) * second_in_ns +
         (used.ru_utime.tv_usec + used.ru_stime.tv_usec) * 1000;
}

} // namespace

std::int64_t read_clock_ns(clockid_t clock) {
  timespec time{};
  ::clock_gettime(clock, &time);
  return time.tv_sec * second_in_ns + time.tv_nsec;
}

CpuThrottle::CpuThrottle(std::uint32_t percent)
    : percent_(percent), adjusted_at_ns_(read_clock_ns(CLOCK_MONOTONIC)),
      credit_ns_(saving_period_ns / 100 * percent_) {}

// A child that came and went between two looks shows only in its parent's total, and one that
// nobody waits for only in its own clock. So it takes the larger of the two accounts.
std::int64_t CpuThrottle::newly_used_ns(const std::vector<TreeMember>& tree,
                                        const CpuTimes& times) {
  std::int64_t total_ns = ended_orphans_ns();
  std::int64_t advance_ns = 0;
  for (const TreeMember& member : tree) {
    const std::int64_t own_ns = times.at(member.process);
    total_ns += own_ns + figures_of(member.process).ended_children_ns;
    advance_ns += std::max<std::int64_t>(own_ns - times_[member.process], 0);
  }
  times_ = times;
  const std::int64_t used_ns = std::max(advance_ns, total_ns - charged_ns_);
  charged_ns_ += used_ns;
  return used_ns;
}

bool CpuThrottle::adjust(const std::vector<TreeMember>& tree, const CpuTimes& times) {
  const std::int64_t now_ns = read_clock_ns(CLOCK_MONOTONIC);
  const std::int64_t earned_ns = (now_ns - std::exchange(adjusted_at_ns_, now_ns)) / 100 * percent_;
  const std::int64_t used_ns = newly_used_ns(tree, times);
  used_while_stopped_ns_ = has_stopped_them() ? used_while_stopped_ns_ + used_ns : 0;
  credit_ns_ = std::min(credit_ns_ + earned_ns - used_ns, saving_period_ns / 100 * percent_);
  for (const TreeMember& member : tree) {
    if (!has_stopped_them()) {
      if (stopped_.contains(member.process)) {
        ::kill(member.process, SIGCONT);
      }
    } else if (figures_of(member.process).state != 'T') { // each time: something may continue it
      stopped_.insert(member.process);
      ::kill(member.process, SIGSTOP);
    }
  }
  std::erase_if(stopped_,
                [&](pid_t process) { return !has_stopped_them() || !times.contains(process); });
  return used_while_stopped_ns_ < most_used_while_stopped_ns;
}

} // namespace bulkhead::os
