#include "system/exit_guard.hpp"

#include <atomic>
#include <cstdlib>

#include "os/windows/handle.hpp"

namespace bulkhead::os {
namespace {

// The system calls these functions with no argument for their state, so this is the process's.
struct ExitGuard {
  std::atomic<bool> armed = false;
  std::atomic<int> status = 0;
  void (*complain)() = nullptr;
} exit_guard;

// For an `exit` of this program's C runtime. The runtime notes it as its DLL is unloaded.
void overrule_exit() {
  if (exit_guard.armed.exchange(false)) {
    exit_guard.complain();
    ::ExitProcess(exit_guard.status);
  }
}

// For every other way to ExitProcess: `_exit`, or the `exit` of a plugin's own C runtime. The other
// threads are gone by now, so nothing that takes a lock can be done.
void NTAPI overrule_process_exit(void*, DWORD reason, void*) {
  if (reason == DLL_PROCESS_DETACH && exit_guard.armed) {
    ::TerminateProcess(::GetCurrentProcess(), exit_guard.status);
  }
}

[[gnu::used, gnu::section(".CRT$XLY")]] const PIMAGE_TLS_CALLBACK at_process_exit =
    overrule_process_exit;

} // namespace

void guard_exit(int status, void (*complain)()) {
  exit_guard.status = status;
  exit_guard.complain = complain;
  exit_guard.armed = true;
  std::atexit(overrule_exit);
}

void settle_exit(int /*status*/) {
  exit_guard.armed = false;
}

void end_process(int status) {
  exit_guard.armed = false;
  ::TerminateProcess(::GetCurrentProcess(), status);
  std::_Exit(status);
}

} // namespace bulkhead::os
