#include "system/exit_guard.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <exception>

namespace bulkhead::os {
namespace {

constexpr unsigned longest_complaint_s = 3;

// The C library calls these functions with no argument for their state, so this is the process's.
struct ExitGuard {
  std::atomic<pid_t> process = 0;
  std::atomic<int> status = 0;
  std::atomic<bool> settled = false;
  std::atomic<bool> ending = false;
  void (*complain)() = nullptr;
  std::terminate_handler terminate_before = nullptr;

  [[nodiscard]] bool applies() const { return process == ::getpid(); }
} exit_guard;

// Handlers run last first, so the runtime's has by now noted whose code this is.
void overrule_exit() {
  if (!exit_guard.applies() || exit_guard.settled) {
    return;
  }
  if (!exit_guard.ending.exchange(true)) {
    std::signal(SIGALRM, SIG_DFL); // the caller may hold a lock that the complaint needs
    ::alarm(longest_complaint_s);
    exit_guard.complain();
    std::fflush(stdout);
  }
  end_process(exit_guard.status);
}

// The usual handler prints `what()`, secrets and all.
[[noreturn]] void terminate_without_message() {
  try {
    if (std::current_exception()) {
      throw;
    }
  } catch (const std::exception&) {
    std::abort();
  } catch (...) { // it has no message
  }
  exit_guard.terminate_before();
  std::abort();
}

} // namespace

// `_exit` runs no handler. But a library finds a function of the program before that of the C
// library, so these stand in for both of its names.
[[noreturn, gnu::visibility("default")]] void exit_in_place_of_posix(int status) __asm__("_exit");
[[noreturn, gnu::visibility("default")]] void exit_in_place_of_c(int status) __asm__("_Exit");

void exit_in_place_of_posix(int status) {
  if (!exit_guard.applies()) {
    end_process(status);
  }
  static std::atomic<bool> was_called = false; // a handler may call it again
  if (!exit_guard.settled && !was_called.exchange(true)) {
    std::quick_exit(status);
  }
  end_process(exit_guard.status);
}

void exit_in_place_of_c(int status) {
  exit_in_place_of_posix(status);
}

void guard_exit(int status, void (*complain)()) {
  exit_guard.status = status;
  exit_guard.complain = complain;
  exit_guard.process = ::getpid();
  exit_guard.terminate_before = std::set_terminate(terminate_without_message);
  std::atexit(overrule_exit);
  std::at_quick_exit(overrule_exit);
}

void settle_exit(int status) {
  exit_guard.status = status;
  exit_guard.settled = true;
}

void end_process(int status) {
  while (true) {
    ::syscall(SYS_exit_group, status);
  }
}

} // namespace bulkhead::os
