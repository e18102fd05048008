#include "os/helper.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#include <uv.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <optional>

#include "os/error.hpp"
#include "os/posix/cpu_throttle.hpp"
#include "os/posix/tether.hpp"
#include "os/posix/write_signals.hpp"

namespace bulkhead::os {
namespace {

constexpr int channel_number = helper_channel;

// A fork of the host may keep the channel open after the host has gone.
constexpr int parent_check_ms = 250;

// Opened early, since the plugin may use up every descriptor.
int memory_counters = -1;

bool has_children() {
  siginfo_t info{};
  return ::waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) == 0;
}

// Returns whether it found a child to kill.
bool kill_children() {
  const std::unique_ptr<DIR, int (*)(DIR*)> processes(::opendir("/proc"), ::closedir);
  bool found = false;
  while (const dirent* const entry = processes ? ::readdir(processes.get()) : nullptr) {
    // waitid succeeds only for our children, and their ids cannot be reused until we reap them.
    const int id = std::atoi(entry->d_name);
    siginfo_t info{};
    if (id > 0 && ::waitid(P_PID, id, &info, WEXITED | WNOHANG | WNOWAIT) == 0) {
      found = ::kill(id, SIGKILL) == 0 || found;
    }
  }
  return found;
}

// The exit status of the plugin's process, or nothing if the host has gone or wants it ended.
std::optional<int> wait_for_plugin_process(pid_t plugin_process, pid_t host, int signals,
                                           std::uint32_t cpu_percent) {
  CpuThrottle throttle(plugin_process, cpu_percent);
  std::array<pollfd, 2> sources{{{channel_number, POLLRDHUP, 0}, {signals, POLLIN, 0}}};
  while (true) {
    int status = 0;
    for (pid_t ended = 0; (ended = ::waitpid(-1, &status, WNOHANG)) > 0;) {
      if (ended == plugin_process) {
        return status;
      }
    }
    ::poll(sources.data(), sources.size(), std::min(throttle.adjust(), parent_check_ms));
    signalfd_siginfo signal{};
    if (sources[0].revents != 0 || ::getppid() != host ||
        (::read(signals, &signal, sizeof signal) > 0 && signal.ssi_signo == SIGTERM)) {
      return std::nullopt;
    }
  }
}

// The warden is the helper's first process. It runs no plugin code, so it can be relied on to clean
// up: orphans become its children, whichever group or session they have moved to. Then it ends the
// way that the plugin's process did.
[[noreturn]] void run_warden(pid_t plugin_process, pid_t host, const sigset_t& watched,
                             std::uint32_t cpu_percent) {
  std::optional<int> status = wait_for_plugin_process(
      plugin_process, host, ::signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK), cpu_percent);
  if (!status) {
    ::kill(plugin_process, SIGKILL);
    ::waitpid(plugin_process, &status.emplace(), 0);
  }
  while (has_children() && kill_children()) {
    ::waitpid(-1, nullptr, 0);
    while (::waitpid(-1, nullptr, WNOHANG) > 0) {
    }
  }
  if (WIFSIGNALED(*status)) {
    ::prctl(PR_SET_DUMPABLE, 0); // only the plugin's process should leave a core dump
    std::signal(WTERMSIG(*status), SIG_DFL);
    ::sigprocmask(SIG_UNBLOCK, &watched, nullptr);
    std::raise(WTERMSIG(*status));
  }
  ::_exit(WEXITSTATUS(*status));
}

Result<void> lower_limit(int resource, std::uint64_t most, const char* name) {
  rlimit limit{};
  ::getrlimit(resource, &limit);
  limit.rlim_cur = limit.rlim_max = std::min<rlim_t>(most, limit.rlim_max);
  return ::setrlimit(resource, &limit) == 0
             ? Result<void>()
             : system_error(errno, std::string("cannot limit ") + name);
}

} // namespace

const char* const helper_name = "bulkhead-helper";

Result<void> become_helper(std::uint32_t cpu_percent) {
  survive_file_size_limit();
  struct stat status {};
  if (::fstat(channel_number, &status) != 0 || !S_ISSOCK(status.st_mode)) {
    return Error{BH_ERROR_STATE, "this program runs isolated plugins, and only a host starts it"};
  }
  ::fcntl(channel_number, F_SETFD, FD_CLOEXEC);
  sigset_t watched;
  sigemptyset(&watched);
  sigaddset(&watched, SIGCHLD);
  sigaddset(&watched, SIGTERM);
  sigaddset(&watched, SIGHUP); // a warden that is stopped when its host dies gets this, and SIGCONT
  ::sigprocmask(SIG_BLOCK, &watched, nullptr);
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  const pid_t host = ::getppid();
  const pid_t plugin_process = ::fork();
  if (plugin_process < 0) {
    return system_error(errno, "cannot fork");
  }
  if (plugin_process > 0) {
    run_warden(plugin_process, host, watched, cpu_percent);
  }
  ::sigprocmask(SIG_UNBLOCK, &watched, nullptr);
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  leave_children_to_warden();
  memory_counters = ::open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
  std::setvbuf(stdout, nullptr, _IOLBF, BUFSIZ); // what it printed before a crash is what matters
  return {};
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

std::uint32_t usable_cores() {
  return uv_available_parallelism();
}

void release_free_memory() {
#ifdef __GLIBC__
  ::malloc_trim(0);
#endif
}

Result<void> confine(std::uint32_t descriptors, std::uint64_t memory) {
  const Result<void> limited = lower_limit(RLIMIT_NOFILE, descriptors, "descriptors");
  return limited && memory != 0 ? lower_limit(RLIMIT_DATA, memory, "memory") : limited;
}

} // namespace bulkhead::os
