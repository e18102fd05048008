#include "os/thread_clocks.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <ctime>

#include "os/posix/descriptor.hpp"
#include "os/posix/directory_stream.hpp"

namespace bulkhead::os {
namespace {

constexpr const char* threads_directory = "/proc/self/task";

std::optional<std::uint64_t> read_cpu_clock(clockid_t clock) {
  timespec time{};
  if (::clock_gettime(clock, &time) != 0) {
    return std::nullopt;
  }
  return static_cast<std::uint64_t>(time.tv_sec) * 1'000'000'000 + time.tv_nsec;
}

// Linux counts nanoseconds. An emulated kernel may count only ticks.
bool cpu_clocks_are_fine() {
  const std::optional<std::uint64_t> first = read_cpu_clock(CLOCK_THREAD_CPUTIME_ID);
  for (int attempt = 0; attempt < 100; ++attempt) {
    if (read_cpu_clock(CLOCK_THREAD_CPUTIME_ID) != first) {
      return true;
    }
  }
  return false;
}

} // namespace

ThreadId own_thread_id() {
  return static_cast<ThreadId>(::syscall(SYS_gettid));
}

std::optional<std::vector<ThreadId>> list_threads() {
  DirectoryStream directory(threads_directory);
  if (!directory) {
    return std::nullopt;
  }
  std::vector<ThreadId> threads;
  while (const dirent* const entry = directory.next()) {
    if (entry->d_name[0] != '.') {
      threads.push_back(static_cast<ThreadId>(std::strtoul(entry->d_name, nullptr, 10)));
    }
  }
  return threads;
}

std::string name_of_thread(ThreadId thread) {
  const std::string path = std::string(threads_directory) + "/" + std::to_string(thread) + "/comm";
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::array<char, 32> line{};
  const ssize_t size = file ? ::read(file.get(), line.data(), line.size()) : 0;
  return size > 0 ? std::string(line.data(), size - 1) : "";
}

std::optional<std::size_t> count_threads() {
  struct stat status {};
  if (::stat(threads_directory, &status) != 0 || status.st_nlink <= 2) {
    return std::nullopt;
  }
  return status.st_nlink - 2;
}

// The clock of the whole process would not do: it lags by up to a tick for a thread that is running
// on another core, while that thread's own clock is brought up to date.
std::optional<std::uint64_t> read_thread_clock(ThreadId thread) {
  static const bool is_fine = cpu_clocks_are_fine();
  // The kernel's id for it, which pthread_getcpuclockid gives only for a pthread_t.
  constexpr std::uint32_t run_time_of_one_thread = 6;
  return is_fine ? read_cpu_clock(static_cast<clockid_t>(~thread << 3U | run_time_of_one_thread))
                 : std::nullopt;
}

} // namespace bulkhead::os
