// A helper needs no warden here: the host holds its job, which ends all that is in it.
#include "os/helper.hpp"

#include <io.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <uv.h>

#include "os/census.hpp"
#include "os/fault.hpp"
#include "os/thread.hpp"
#include "os/windows/census.hpp"
#include "os/windows/child_process.hpp"
#include "os/windows/error.hpp"
#include "os/windows/wide.hpp"

#include <psapi.h>
#include <tlhelp32.h>

namespace bulkhead::os {
namespace {

constexpr DWORD handle_watch_ms = 50;

// For what Windows and libuv open on a plugin's behalf, such as the sockets that poll the others.
constexpr std::uint32_t handle_allowance = 16;

HANDLE host_channel() {
  return as_handle(::_get_osfhandle(helper_channel));
}

[[noreturn]] void end_with(DWORD status) {
  ::TerminateProcess(::GetCurrentProcess(), status);
  std::_Exit(1);
}

// Starting a child takes some handles for a moment, so one count over the limit is not enough.
[[noreturn]] void watch_handles(std::uint32_t most) {
  const Census census;
  for (int looks_over = 0; looks_over < 2;) {
    ::Sleep(handle_watch_ms);
    FaultHandler::examine_if_asked();
    looks_over = census.count() > most ? looks_over + 1 : 0;
  }
  end_with(status_too_many_files);
}

Result<void> limit_memory(std::uint64_t bytes) {
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{};
  limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_JOB_MEMORY;
  limits.JobMemoryLimit = bytes;
  // The job lasts for as long as a process is in it.
  const Handle job(::CreateJobObjectW(nullptr, nullptr));
  if (!job ||
      ::SetInformationJobObject(job.get(), JobObjectExtendedLimitInformation, &limits,
                                sizeof limits) == 0 ||
      ::AssignProcessToJobObject(job.get(), ::GetCurrentProcess()) == 0) {
    return last_error("limit", "memory");
  }
  return {};
}

// A job's rate is in ten-thousandths of all processors together.
Result<void> limit_cpu(std::uint32_t percent) {
  JOBOBJECT_CPU_RATE_CONTROL_INFORMATION rate{};
  rate.ControlFlags = JOB_OBJECT_CPU_RATE_CONTROL_ENABLE | JOB_OBJECT_CPU_RATE_CONTROL_HARD_CAP;
  const DWORD processors = std::max<DWORD>(::GetActiveProcessorCount(ALL_PROCESSOR_GROUPS), 1);
  rate.CpuRate = std::clamp<DWORD>(percent * 100 / processors, 1, 10'000);
  const Handle job(::CreateJobObjectW(nullptr, nullptr));
  if (!job ||
      ::SetInformationJobObject(job.get(), JobObjectCpuRateControlInformation, &rate,
                                sizeof rate) == 0 ||
      ::AssignProcessToJobObject(job.get(), ::GetCurrentProcess()) == 0) {
    Error error = last_error("apply", "`cpu_limit`");
    error.reason += "; Windows allows no such limit under Remote Desktop's fair-share scheduling";
    error.fix = "turn that scheduling off (EnableCpuQuota), or set `cpu_limit: off`";
    return error;
  }
  return {};
}

} // namespace

const char* const helper_name = "bulkhead-helper.exe";

Result<void> become_helper(const TreeLimits& limits, Sandbox*) {
  if (::GetFileType(host_channel()) != FILE_TYPE_PIPE) {
    return Error{BH_ERROR_STATE, "this program runs isolated plugins, and only a host starts it"};
  }
  ::SetHandleInformation(host_channel(), HANDLE_FLAG_INHERIT, 0);
  // A crash must end the process at once, with its cause, and open no dialog.
  ::SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX | SEM_NOOPENFILEERRORBOX);
  ::SetUnhandledExceptionFilter(
      [](EXCEPTION_POINTERS* fault) -> LONG { end_with(fault->ExceptionRecord->ExceptionCode); });
  std::signal(SIGABRT, [](int) { end_with(status_aborted); });
  // What it printed before a crash is what matters, and there is no buffering by lines.
  std::setvbuf(stdout, nullptr, _IONBF, 0);
  std::setvbuf(stderr, nullptr, _IONBF, 0);
  const Result<void> limited =
      limits.cpu_percent != 0 ? limit_cpu(limits.cpu_percent) : Result<void>();
  return limited && limits.memory_bytes != 0 ? limit_memory(limits.memory_bytes) : limited;
}

Result<void> get_warden(Sandbox&) {
  return {};
}

void tell_host(const WardenNote&) {}

ProcessUsage own_usage() {
  uv_rusage_t used{};
  std::size_t resident = 0;
  uv_getrusage(&used);
  uv_resident_set_memory(&resident);
  const auto nanoseconds = [](uv_timeval_t time) {
    return (static_cast<std::uint64_t>(time.tv_sec) * 1'000'000 + time.tv_usec) * 1000;
  };
  return {nanoseconds(used.ru_utime) + nanoseconds(used.ru_stime), resident};
}

void measure_own_memory() {}

std::uint64_t cpu_ns_of(std::uint32_t process) {
  const Handle opened(::OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, FALSE, process));
  FILETIME created{};
  FILETIME ended{};
  FILETIME kernel{};
  FILETIME user{};
  if (opened) {
    ::GetProcessTimes(opened.get(), &created, &ended, &kernel, &user);
  }
  const auto nanoseconds = [](FILETIME time) {
    return (std::uint64_t{time.dwHighDateTime} << 32U | time.dwLowDateTime) * 100;
  };
  return nanoseconds(kernel) + nanoseconds(user);
}

// Windows keeps no sum for processes that have ended, and an orphan's parent may be any process.
ProcessUsage usage_below(std::uint32_t process) {
  const Handle snapshot(::CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0));
  std::multimap<DWORD, DWORD> children;
  PROCESSENTRY32W entry{};
  entry.dwSize = sizeof entry;
  for (BOOL found = ::Process32FirstW(snapshot.get(), &entry); found != 0;
       found = ::Process32NextW(snapshot.get(), &entry)) {
    children.emplace(entry.th32ParentProcessID, entry.th32ProcessID);
  }
  ProcessUsage total;
  for (std::vector<DWORD> parents{process}; !parents.empty();) {
    const auto child = children.extract(parents.back());
    if (!child) {
      parents.pop_back();
      continue;
    }
    parents.push_back(child.mapped());
    const Handle opened(::OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, FALSE, child.mapped()));
    PROCESS_MEMORY_COUNTERS memory{};
    ::K32GetProcessMemoryInfo(opened.get(), &memory, sizeof memory);
    total = {total.cpu_ns + cpu_ns_of(child.mapped()), total.memory_bytes + memory.WorkingSetSize};
  }
  return total;
}

// The C runtime has a copy of its own, in which an empty value stands for none.
void set_variable(const std::string& name, const std::string& value) {
  ::_wputenv_s(to_wide(name).c_str(), to_wide(value).c_str());
  ::SetEnvironmentVariableW(to_wide(name).c_str(), to_wide(value).c_str());
}

std::uint32_t usable_cores() {
  return uv_available_parallelism();
}

void release_free_memory() {
  ::HeapCompact(::GetProcessHeap(), 0);
}

// The kernel has no limit on handles to set. The extensions keep to this limit, and a thread ends
// the process if the plugin passes it by its own system calls.
Result<void> limit_descriptors(std::uint32_t most) {
  const std::uint32_t limit = std::min(most, descriptor_limit());
  set_descriptor_limit(limit);
  Result<std::thread> watcher =
      start_thread("bulkhead-limit", [limit] { watch_handles(limit + handle_allowance); });
  if (!watcher) {
    return watcher.error();
  }
  watcher->detach();
  return {};
}

} // namespace bulkhead::os
