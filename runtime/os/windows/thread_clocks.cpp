#include "os/thread_clocks.hpp"

#include "os/windows/handle.hpp"
#include "os/windows/wide.hpp"

#include <tlhelp32.h> // after <windows.h>

namespace bulkhead::os {
namespace {

Handle open_thread_to_query(ThreadId thread) {
  return Handle(::OpenThread(THREAD_QUERY_LIMITED_INFORMATION, FALSE, thread));
}

} // namespace

ThreadId own_thread_id() {
  return ::GetCurrentThreadId();
}

std::optional<std::vector<ThreadId>> list_threads() {
  const Handle snapshot(::CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0));
  THREADENTRY32 entry{};
  entry.dwSize = sizeof entry;
  if (!snapshot || ::Thread32First(snapshot.get(), &entry) == 0) {
    return std::nullopt;
  }
  std::vector<ThreadId> threads;
  do {
    if (entry.th32OwnerProcessID == ::GetCurrentProcessId()) {
      threads.push_back(entry.th32ThreadID);
    }
  } while (::Thread32Next(snapshot.get(), &entry) != 0);
  return threads;
}

std::string name_of_thread(ThreadId thread) {
  const auto describe =
      system_function<HRESULT WINAPI(HANDLE, wchar_t**)>(L"kernelbase", "GetThreadDescription");
  const Handle opened = open_thread_to_query(thread);
  wchar_t* description = nullptr;
  if (describe == nullptr || !opened || FAILED(describe(opened.get(), &description))) {
    return "";
  }
  std::string name = to_narrow(description);
  ::LocalFree(description);
  return name;
}

std::optional<std::size_t> count_threads() {
  return std::nullopt;
}

// GetThreadTimes counts only ticks.
std::optional<std::uint64_t> read_thread_clock(ThreadId thread) {
  const Handle opened = open_thread_to_query(thread);
  ULONG64 cycles = 0;
  if (!opened || ::QueryThreadCycleTime(opened.get(), &cycles) == 0 || cycles == 0) {
    return std::nullopt;
  }
  return cycles;
}

} // namespace bulkhead::os
