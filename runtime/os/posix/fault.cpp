#include "os/fault.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unwind.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdlib>

#include "os/fault_notes.hpp"
#include "os/location.hpp"
#include "os/posix/kernel.hpp"

namespace bulkhead::os {
namespace {

constexpr std::array<std::pair<int, const char*>, 7> fatal_signals{{{SIGSEGV, "SIGSEGV"},
                                                                    {SIGBUS, "SIGBUS"},
                                                                    {SIGFPE, "SIGFPE"},
                                                                    {SIGILL, "SIGILL"},
                                                                    {SIGABRT, "SIGABRT"},
                                                                    {SIGTRAP, "SIGTRAP"},
                                                                    {SIGSYS, "SIGSYS"}}};
constexpr int last_words_ms = 2000;

// A signal handler has no argument for its state, so this is the process's.
struct InstalledHandler {
  std::atomic<FaultObserver*> observer = nullptr;
  std::atomic<bool> recording = false;
  std::atomic<bool> examining = false;
  Fault* fault = nullptr;
  FaultHandler::Owner owner{};
  pid_t process = 0;
  char program[sizeof Fault::modules[0]]{};
  std::array<struct sigaction, fatal_signals.size()> before{};

  // Where glibc leaves the message of a failed assertion, after its size. Other libraries lack it.
  const char* const* abort_message = nullptr;
} installed;

bool note_address(std::uintptr_t address) {
  struct Search {
    std::uintptr_t address;
    const char* module = "";
  } search{address};
  ::dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t, void* user) {
        Search& found = *static_cast<Search*>(user);
        for (const auto& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
          if (segment.p_type == PT_LOAD &&
              found.address - object->dlpi_addr - segment.p_vaddr < segment.p_memsz) {
            found = {found.address - object->dlpi_addr,
                     *object->dlpi_name != '\0' ? object->dlpi_name : installed.program};
            return 1;
          }
        }
        return 0;
      },
      &search);
  return note_frame(*installed.fault, *installed.observer, search.module, search.address);
}

// The frames of the handler come first, and are dropped when the interrupted one is reached.
_Unwind_Reason_Code note_unwound_frame(_Unwind_Context* context, void*) {
  int interrupted = 0;
  const std::uintptr_t address = _Unwind_GetIPInfo(context, &interrupted);
  if (interrupted != 0) {
    installed.fault->frame_count = 0;
  }
  // A return address may be the first one after its function.
  return address != 0 && note_address(address - (interrupted != 0 ? 0 : 1)) ? _URC_NO_REASON
                                                                            : _URC_END_OF_STACK;
}

// Gives the observer, unless this is a fork of the process or another thread records its fault.
FaultObserver* record_fault(int number, const char* name, bool sent) {
  FaultObserver* const observer = installed.observer;
  if (observer == nullptr || ::getpid() != installed.process ||
      installed.recording.exchange(true)) {
    return nullptr;
  }
  Fault& fault = *installed.fault;
  note_beginning(fault, name, sent);
  observer->fault_began();
  if (number == SIGABRT && !sent) {
    if (installed.abort_message != nullptr && *installed.abort_message != nullptr) {
      observer->note_message(*installed.abort_message + sizeof(unsigned), fault.message);
    } else {
      note_uncaught_exception(fault, *observer);
    }
  }
  _Unwind_Backtrace(note_unwound_frame, nullptr);
  observer->fault_recorded();
  return observer;
}

void record_exit() {
  record_fault(0, "exit", false);
}

// In a copy, because the heap may be damaged or locked, and stderr may be full. It has a stack of
// its own, since the host's signal stack may be too small for demangling a name.
void say_last_words(FaultObserver& observer) {
  alignas(16) static std::array<char, std::size_t{512} * 1024> stack;
  const auto in_copy = [](void* speaker) {
    kernel_once(SYS_close, 0); // so that one descriptor is free
    static_cast<FaultObserver*>(speaker)->last_words();
    return 0;
  };
  const int copy = clone_unobserved(+in_copy, stack.data() + stack.size(), SIGCHLD, &observer);
  const timespec millisecond{0, 1'000'000};
  for (int waited = 0; copy > 0 && kernel_once(SYS_wait4, copy, 0, WNOHANG, 0) == 0; ++waited) {
    if (waited == last_words_ms) {
      kernel_once(SYS_kill, copy, SIGKILL);
      break;
    }
    kernel_once(SYS_nanosleep, &millisecond, 0);
  }
}

void on_fatal_signal(int number, siginfo_t* info, void* context) {
  const int saved_errno = errno;
  const auto* const known =
      std::ranges::find(fatal_signals, number, &std::pair<int, const char*>::first);
  const struct sigaction& before = installed.before.at(known - fatal_signals.begin());
  const bool sent = info->si_code <= 0 && info->si_pid != ::getpid();
  FaultObserver* const observer = record_fault(number, known->second, sent);
  const bool is_host = installed.owner == FaultHandler::Owner::host;
  if (observer != nullptr && installed.examining) {
    ::_exit(1); // it has not crashed, and needs no core dump
  }
  if (!is_host || before.sa_handler == SIG_DFL) {
    if (observer == nullptr && installed.recording && ::getpid() == installed.process) {
      ::sleep(3); // the thread that came first ends the process
    } else if (observer != nullptr && is_host) {
      say_last_words(*observer);
    }
    std::signal(number, SIG_DFL);
    std::raise(number); // it is delivered when this returns
    return;
  }
  if ((before.sa_flags & SA_SIGINFO) != 0) {
    before.sa_sigaction(number, info, context);
  } else if (before.sa_handler != SIG_IGN) {
    before.sa_handler(number);
  }
  // `abort` ends the process whatever a handler does, and so does a handler that removed ours.
  struct sigaction now {};
  ::sigaction(number, nullptr, &now);
  if (observer != nullptr && (number != SIGABRT || sent) && now.sa_sigaction == on_fatal_signal) {
    observer->fault_survived();
    installed.recording = false;
  }
  errno = saved_errno;
}

// Any thread may get this. The runtime's own threads block all but the fatal signals.
void on_time_exceeded(int number) {
  FaultObserver* const observer = installed.observer;
  const std::optional<std::uint32_t> thread =
      observer != nullptr ? observer->thread_to_examine() : std::nullopt;
  if (!thread) {
    std::signal(number, SIG_DFL);
    std::raise(number);
    return;
  }
  const int saved_errno = errno;
  installed.examining = true;
  if (*thread == thread_id() && record_fault(number, "SIGXCPU", true) != nullptr) {
    ::_exit(1);
  }
  kernel_once(SYS_tgkill, ::getpid(), *thread, SIGTRAP);
  errno = saved_errno;
}

class SignalStack : Pinned {
public:
  SignalStack() {
    stack_t present{};
    if (::sigaltstack(nullptr, &present) == 0 && (present.ss_flags & SS_DISABLE) != 0) {
      memory_ = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    }
    if (const stack_t own{memory_, 0, size}; memory_ != MAP_FAILED) {
      ::sigaltstack(&own, nullptr);
    }
  }
  ~SignalStack() {
    if (const stack_t none{nullptr, SS_DISABLE, size}; memory_ != MAP_FAILED) {
      ::sigaltstack(&none, nullptr);
      ::munmap(memory_, size);
    }
  }

private:
  static constexpr std::size_t size = std::size_t{256} * 1024;
  void* memory_ = MAP_FAILED;
};

} // namespace

std::unique_ptr<FaultHandler> FaultHandler::install(Fault& fault, FaultObserver& observer,
                                                    Owner owner) {
  const std::string program = program_path();
  if (FaultObserver* none = nullptr; !installed.observer.compare_exchange_strong(none, &observer)) {
    return nullptr;
  }
  installed.fault = &fault;
  installed.owner = owner;
  installed.process = ::getpid();
  installed.abort_message = static_cast<const char* const*>(::dlsym(RTLD_DEFAULT, "__abort_msg"));
  note_text(installed.program, program);
  struct sigaction action {};
  action.sa_sigaction = on_fatal_signal;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  for (std::size_t index = 0; index < fatal_signals.size(); ++index) {
    ::sigaction(fatal_signals.at(index).first, &action, &installed.before.at(index));
  }
  if (owner == Owner::host) {
    [[maybe_unused]] static const int once =
        std::atexit(record_exit) + std::at_quick_exit(record_exit);
  } else {
    action.sa_handler = on_time_exceeded;
    action.sa_flags = SA_ONSTACK | SA_RESTART;
    ::sigaction(SIGXCPU, &action, nullptr);
  }
  prepare_thread();
  return std::unique_ptr<FaultHandler>(new FaultHandler);
}

// A handler that came later stays, and may still pass signals to ours.
FaultHandler::~FaultHandler() {
  for (std::size_t index = 0; index < fatal_signals.size(); ++index) {
    struct sigaction now {};
    ::sigaction(fatal_signals.at(index).first, nullptr, &now);
    if (now.sa_sigaction == on_fatal_signal) {
      ::sigaction(fatal_signals.at(index).first, &installed.before.at(index), nullptr);
    }
  }
  installed.observer = nullptr;
}

void FaultHandler::prepare_thread() {
  if (installed.observer.load(std::memory_order_relaxed) != nullptr) {
    thread_local const SignalStack stack;
  }
}

void FaultHandler::continue_after_fork() {
  installed.process = ::getpid();
}

std::uint32_t thread_id() {
  return static_cast<std::uint32_t>(::syscall(SYS_gettid));
}

void write_to_stderr(std::string_view text) {
  for (long count = 0;
       !text.empty() && (count = kernel(SYS_write, 2, text.data(), text.size())) > 0;) {
    text.remove_prefix(count);
  }
}

} // namespace bulkhead::os
