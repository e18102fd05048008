#include "os/posix/exec_child.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstddef>
#include <cstdint>

#include "os/posix/kernel.hpp"

// The child runs on a stack that the sanitizers do not know, and never unwinds it. For the same
// reason its functions make their system calls directly.
#define BULKHEAD_IN_CHILD __attribute__((no_sanitize("address", "thread")))

namespace bulkhead::os {
namespace {

constexpr long kernel_signal_count = 64;
constexpr long kernel_signal_set_size = 8;

struct ExecAttempt {
  const ExecPlan* plan;
  const ExecPlan::Placement* placements;
  std::size_t placement_count;
  long tether[2];
  long descriptor_limit;
  int failure;
};

BULKHEAD_IN_CHILD bool place_in_child(long source, long target) {
  if (source >= 0) {
    return ::syscall(SYS_dup3, source, target, 0L) >= 0;
  }
  ::syscall(SYS_close, target); // so that a full table has room
  const long null = ::syscall(SYS_openat, long{AT_FDCWD}, "/dev/null", long{O_RDWR});
  return null == target || (null >= 0 && ::syscall(SYS_dup3, null, target, 0L) >= 0 &&
                            ::syscall(SYS_close, null) == 0);
}

BULKHEAD_IN_CHILD void close_unless_placed(const ExecAttempt& attempt, long number) {
  for (std::size_t index = 0; index < attempt.placement_count; ++index) {
    if (attempt.placements[index].target == number) {
      return;
    }
  }
  ::syscall(SYS_close, number);
}

// With /proc the cost follows the number of open descriptors, and not the limit.
BULKHEAD_IN_CHILD void close_the_rest_in_child(const ExecAttempt& attempt) {
  const long table =
      ::syscall(SYS_openat, long{AT_FDCWD}, "/proc/self/fd", long{O_RDONLY | O_CLOEXEC});
  alignas(dirent64) char entries[2048];
  long size = -1;
  while (table >= 0 && (size = ::syscall(SYS_getdents64, table, &entries[0], sizeof entries)) > 0) {
    for (const char* entry = entries; entry < entries + size;
         entry += *reinterpret_cast<const std::uint16_t*>(entry + offsetof(dirent64, d_reclen))) {
      const char* digit = entry + offsetof(dirent64, d_name);
      long number = 0;
      for (; *digit >= '0' && *digit <= '9'; ++digit) {
        number = number * 10 + (*digit - '0');
      }
      if (*digit == '\0' && number != table) {
        close_unless_placed(attempt, number);
      }
    }
  }
  for (long number = 0; size < 0 && number < attempt.descriptor_limit; ++number) {
    close_unless_placed(attempt, number);
  }
}

// Our copies keep the tether open until the exec. So if the host has died by then, the exec itself
// sets it off.
BULKHEAD_IN_CHILD bool join_group_and_tether(const ExecAttempt& attempt) {
  if (attempt.plan->leads_group && ::syscall(SYS_setpgid, 0L, 0L) != 0) {
    return false;
  }
  if (attempt.tether[0] < 0) {
    return true;
  }
  const long self = ::syscall(SYS_getpid);
  const long owner = attempt.plan->leads_group ? -self : self;
  return ::syscall(SYS_fcntl, attempt.tether[0], long{F_SETOWN}, owner) == 0 &&
         ::syscall(SYS_fcntl, attempt.tether[1], long{F_SETOWN}, owner) == 0;
}

BULKHEAD_IN_CHILD int run_until_exec(void* given) {
  ExecAttempt& attempt = *static_cast<ExecAttempt*>(given);
  const ExecPlan& plan = *attempt.plan;
  static const std::uint64_t zeros[4]{}; // SIG_DFL as the kernel takes it, and an empty set
  for (long number = 1; number <= kernel_signal_count; ++number) {
    ::syscall(SYS_rt_sigaction, number, &zeros[0], 0L, kernel_signal_set_size);
  }
  bool ready = join_group_and_tether(attempt);
  for (std::size_t index = 0; ready && index < attempt.placement_count; ++index) {
    ready = place_in_child(attempt.placements[index].source, attempt.placements[index].target);
  }
  if (ready && plan.closes_the_rest) {
    close_the_rest_in_child(attempt);
  }
  if (ready && (plan.directory == nullptr || ::syscall(SYS_chdir, plan.directory) == 0)) {
    ::syscall(SYS_rt_sigprocmask, long{SIG_SETMASK}, &zeros[0], 0L, kernel_signal_set_size);
    ::execve(plan.program, plan.arguments, plan.environment);
  }
  attempt.failure = errno;
  return 127;
}

} // namespace

int start_program(const ExecPlan& plan) {
  ExecAttempt attempt{&plan,
                      plan.placements.data(),
                      plan.placements.size(),
                      {plan.tether[0], plan.tether[1]},
                      plan.closes_the_rest ? ::sysconf(_SC_OPEN_MAX) : 0,
                      0};
  alignas(16) std::array<char, std::size_t{32} * 1024> stack;
  const int id = clone_unobserved(run_until_exec, stack.data() + stack.size(),
                                  CLONE_VM | CLONE_VFORK | SIGCHLD, &attempt);
  if (id < 0) {
    return -errno;
  }
  if (attempt.failure != 0) {
    ::waitpid(id, nullptr, 0);
    return -attempt.failure;
  }
  return id;
}

} // namespace bulkhead::os

#undef BULKHEAD_IN_CHILD
