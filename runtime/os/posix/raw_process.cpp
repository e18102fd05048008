#include "os/raw_process.hpp"

#include <sys/random.h>

#include <cstdio>
#include <ctime>

#include "os/posix/kernel.hpp"
#include "os/raw_file.hpp"

namespace bulkhead::os::raw {
namespace {

std::int64_t clock_reading_ns(clockid_t clock) {
  timespec now{};
  ::clock_gettime(clock, &now);
  return now.tv_sec * 1'000'000'000 + now.tv_nsec;
}

// A /proc that was mounted for another PID namespace describes strangers under our numbers.
bool proc_shows_our_namespace() {
  const Result<std::string> self = follow_links("/proc/self");
  return self && name_of(*self) == std::to_string(own_pid());
}

} // namespace

ProcessFacts probe_process(std::uint32_t pid) {
  // EPERM means that it exists, and belongs to someone else.
  if (kernel(SYS_kill, pid, 0) < 0 && errno == ESRCH) {
    return {.alive = false};
  }
  const std::int64_t booted_ns =
      clock_reading_ns(CLOCK_REALTIME) - clock_reading_ns(CLOCK_BOOTTIME);
  const Result<RawFile> file =
      RawFile::open("/proc/" + std::to_string(pid) + "/stat", Links::refuse);
  const Result<std::string> line = file ? file->read(1024) : file.error();
  if (!line || !proc_shows_our_namespace()) {
    return {.started_ns = booted_ns};
  }

  // "pid (name) state …", where the name may hold anything. See proc(5) for fields 3, 20 and 22.
  const std::size_t open = line->find('(');
  const std::size_t close = line->rfind(')');
  char state = 0;
  long threads = 0;
  long long ticks = 0;
  if (open == std::string::npos || close == std::string::npos ||
      std::sscanf(
          line->c_str() + close,
          ") %c %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %ld %*s %lld",
          &state, &threads, &ticks) != 3) {
    return {.started_ns = booted_ns};
  }
  // A process whose first thread has ended shows as a zombie while the others run on.
  return {.alive = (state != 'Z' && state != 'X') || threads > 1,
          .started_ns = booted_ns + ticks * (1'000'000'000 / ::sysconf(_SC_CLK_TCK)),
          .name = line->substr(open + 1, close - open - 1)};
}

std::uint32_t own_pid() {
  return static_cast<std::uint32_t>(::getpid());
}

std::uint64_t random_number() {
  std::uint64_t number = 0;
  if (::getrandom(&number, sizeof number, GRND_NONBLOCK) != sizeof number) {
    number = static_cast<std::uint64_t>(clock_reading_ns(CLOCK_MONOTONIC)) * 0x9E3779B97F4A7C15U;
  }
  return number;
}

} // namespace bulkhead::os::raw
