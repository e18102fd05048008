#include "os/helper.hpp"

#include <fcntl.h>
#include <malloc.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>
#include <uv.h>

#include <algorithm>
#include <array>
#include <cstdio>

#include "os/error.hpp"
#include "os/posix/sandbox/system_call_filter.hpp"
#include "os/posix/warden/process_tree.hpp"
#include "os/posix/warden/warden.hpp"
#include "os/posix/write_signals.hpp"

namespace bulkhead::os {
namespace {

constexpr int channel_number = helper_channel;

// Opened early, since the plugin may use up every descriptor.
int memory_counters = -1;

} // namespace

const char* const helper_name = "bulkhead-helper";

Result<void> become_helper(const TreeLimits& limits, Sandbox* sandbox) {
  survive_file_size_limit();
  struct stat status {};
  if (::fstat(channel_number, &status) != 0 || !S_ISSOCK(status.st_mode)) {
    return Error{BH_ERROR_STATE, "this program runs isolated plugins, and only a host starts it"};
  }
  ::fcntl(channel_number, F_SETFD, FD_CLOEXEC);
  if (sandbox != nullptr && ::fstat(STDERR_FILENO, &status) == 0 && S_ISFIFO(status.st_mode)) {
    ::fchmod(STDERR_FILENO, S_IWUSR); // or the plugin could open it anew, and take the notes out
  }
  Result<void> forked = fork_below_warden(limits, sandbox, channel_number);
  measure_own_memory();
  std::setvbuf(stdout, nullptr, _IOLBF, BUFSIZ); // what it printed before a crash is what matters
  return forked;
}

Result<void> get_warden(Sandbox& sandbox) {
  std::fflush(nullptr);
  return fork_below_warden({}, &sandbox, -1);
}

void measure_own_memory() {
  if (memory_counters >= 0) {
    ::close(memory_counters);
  }
  memory_counters = open_own_proc_file("/proc/self/statm", O_RDONLY);
}

ProcessUsage own_usage() {
  timespec cpu{};
  ::clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &cpu);
  std::array<char, 128> counters{};
  unsigned long pages = 0;
  if (::pread(memory_counters, counters.data(), counters.size() - 1, 0) > 0) {
    std::sscanf(counters.data(), "%*u %lu", &pages);
  }
  return {static_cast<std::uint64_t>(cpu.tv_sec) * 1'000'000'000 + cpu.tv_nsec,
          pages * ::getpagesize()};
}

std::uint64_t cpu_ns_of(std::uint32_t process) {
  clockid_t clock{};
  timespec cpu{};
  if (::clock_getcpuclockid(static_cast<pid_t>(process), &clock) == 0) {
    ::clock_gettime(clock, &cpu);
  }
  return static_cast<std::uint64_t>(cpu.tv_sec) * 1'000'000'000 + cpu.tv_nsec;
}

ProcessUsage usage_below(std::uint32_t process) {
  const auto tick_ns = static_cast<std::uint64_t>(1'000'000'000 / ::sysconf(_SC_CLK_TCK));
  ProcessUsage total;
  const auto add = [&](pid_t member, bool counts_itself) {
    const std::string line = read_proc_file("/proc/" + std::to_string(member) + "/stat");
    unsigned long reaped_user = 0;
    unsigned long reaped_system = 0;
    unsigned long pages = 0;
    std::sscanf(line.c_str() + (line.rfind(')') + 1),
                " %*c %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %lu %lu %*s %*s %*s %*s %*s "
                "%*s %lu",
                &reaped_user, &reaped_system, &pages);
    total.cpu_ns += (reaped_user + reaped_system) * tick_ns;
    if (counts_itself) {
      total.cpu_ns += cpu_ns_of(static_cast<std::uint32_t>(member));
      total.memory_bytes += pages * ::getpagesize();
    }
  };
  add(static_cast<pid_t>(process), false);
  for (const TreeMember& member : processes_below(static_cast<pid_t>(process))) {
    add(member.process, true);
  }
  return total;
}

void set_variable(const std::string& name, const std::string& value) {
  ::setenv(name.c_str(), value.c_str(), 1);
}

std::uint32_t usable_cores() {
  return uv_available_parallelism();
}

void release_free_memory() {
#ifdef __GLIBC__
  ::malloc_trim(0);
#endif
}

Result<void> limit_descriptors(std::uint32_t most) {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max = std::min<rlim_t>(most, limit.rlim_max);
  return ::setrlimit(RLIMIT_NOFILE, &limit) == 0 ? Result<void>()
                                                 : system_error(errno, "cannot limit descriptors");
}

} // namespace bulkhead::os
