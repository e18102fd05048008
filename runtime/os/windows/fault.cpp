#include "os/fault.hpp"

#include <array>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "os/fault_notes.hpp"
#include "os/windows/handle.hpp"

namespace bulkhead::os {
namespace {

// A filter has no argument for its state, so this is the process's.
struct InstalledHandler {
  std::atomic<FaultObserver*> observer = nullptr;
  std::atomic<bool> recording = false;
  Fault* fault = nullptr;
  FaultHandler::Owner owner{};
  LPTOP_LEVEL_EXCEPTION_FILTER filter_before = nullptr;
  void (*abort_handler_before)(int) = SIG_DFL;
  void (*ucrt_handler_before)(int) = SIG_DFL;
} installed;

bool note_address(DWORD64 address) {
  HMODULE module = nullptr;
  std::array<wchar_t, MAX_PATH> wide{};
  std::array<char, sizeof Fault::modules[0]> path{};
  if (::GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS |
                               GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT,
                           reinterpret_cast<LPCWSTR>(address), &module) != 0) {
    ::GetModuleFileNameW(module, wide.data(), MAX_PATH);
    ::WideCharToMultiByte(CP_UTF8, 0, wide.data(), -1, path.data(),
                          static_cast<int>(path.size() - 1), nullptr, nullptr);
    std::ranges::replace(path, '\\', '/');
  }
  return note_frame(*installed.fault, *installed.observer, path.data(),
                    address - reinterpret_cast<DWORD64>(module));
}

#ifdef _M_X64
// It stops at a frame without unwind data, but for the first: that may be a leaf, or a bad jump.
bool step_to_caller(CONTEXT& context, bool is_first) {
  DWORD64 base = 0;
  if (auto* const function = ::RtlLookupFunctionEntry(context.Rip, &base, nullptr)) {
    void* handler_data = nullptr;
    DWORD64 frame = 0;
    ::RtlVirtualUnwind(UNW_FLAG_NHANDLER, base, context.Rip, function, &context, &handler_data,
                       &frame, nullptr);
  } else if (is_first) {
    context.Rip = *reinterpret_cast<const DWORD64*>(context.Rsp);
    context.Rsp += sizeof context.Rip;
  } else {
    return false;
  }
  return context.Rip != 0;
}
#endif

// From the instruction that faulted, or else from here.
void note_frames(const EXCEPTION_POINTERS* exception) {
  bool has_room =
      exception == nullptr ||
      note_address(reinterpret_cast<DWORD64>(exception->ExceptionRecord->ExceptionAddress));
#ifdef _M_X64
  CONTEXT context{};
  if (exception != nullptr) {
    context = *exception->ContextRecord;
  } else {
    ::RtlCaptureContext(&context);
  }
  for (bool is_first = true; has_room && step_to_caller(context, is_first); is_first = false) {
    has_room = note_address(context.Rip - 1);
  }
#endif
}

FaultObserver* record_fault(const char* name, const EXCEPTION_POINTERS* exception) {
  FaultObserver* const observer = installed.observer;
  if (observer == nullptr || installed.recording.exchange(true)) {
    return nullptr;
  }
  note_beginning(*installed.fault, name, false);
  observer->fault_began();
  if (exception == nullptr) {
    note_uncaught_exception(*installed.fault, *observer);
  }
  note_frames(exception);
  observer->fault_recorded();
  if (installed.owner == FaultHandler::Owner::host) {
    observer->last_words();
  }
  return observer;
}

LONG WINAPI on_unhandled_exception(EXCEPTION_POINTERS* exception) {
  std::array<char, sizeof Fault::name> name{};
  std::snprintf(name.data(), name.size(), "exception 0x%08lX",
                exception->ExceptionRecord->ExceptionCode);
  FaultObserver* const observer = record_fault(name.data(), exception);
  const LONG verdict = installed.filter_before != nullptr ? installed.filter_before(exception)
                                                          : EXCEPTION_CONTINUE_SEARCH;
  if (observer != nullptr && verdict == EXCEPTION_CONTINUE_EXECUTION) {
    observer->fault_survived();
    installed.recording = false;
  }
  return verdict;
}

// It runs as this DLL is unloaded, when the other threads are gone, and their locks with them. So
// there are no frames and no last words.
void record_exit() {
  if (FaultObserver* const observer = installed.observer;
      observer != nullptr && !installed.recording.exchange(true)) {
    note_beginning(*installed.fault, "exit", false);
    observer->fault_began();
  }
}

void on_abort(int number) {
  record_fault("SIGABRT", nullptr);
  if (installed.abort_handler_before != SIG_DFL && installed.abort_handler_before != SIG_IGN) {
    installed.abort_handler_before(number);
  }
}

// What MSVC builds has Microsoft's C runtime, with signal handlers of its own. Its `abort` raises
// SIGABRT there, and then ends in a fail-fast, which no exception filter sees.
using SignalHandler = void (*)(int);

SignalHandler set_ucrt_abort_handler(SignalHandler handler) {
  ::LoadLibraryExW(L"ucrtbase.dll", nullptr, LOAD_LIBRARY_SEARCH_SYSTEM32);
  auto* const set = system_function<SignalHandler(int, SignalHandler)>(L"ucrtbase.dll", "signal");
  return set != nullptr ? set(SIGABRT, handler) : SIG_DFL;
}

void on_ucrt_abort(int number) {
  record_fault("SIGABRT", nullptr);
  if (installed.ucrt_handler_before != SIG_DFL && installed.ucrt_handler_before != SIG_IGN) {
    installed.ucrt_handler_before(number);
  }
}

} // namespace

std::unique_ptr<FaultHandler> FaultHandler::install(Fault& fault, FaultObserver& observer,
                                                    Owner owner) {
  if (FaultObserver* none = nullptr; !installed.observer.compare_exchange_strong(none, &observer)) {
    return nullptr;
  }
  installed.fault = &fault;
  installed.owner = owner;
  installed.filter_before = ::SetUnhandledExceptionFilter(on_unhandled_exception);
  installed.abort_handler_before = std::signal(SIGABRT, on_abort);
  installed.ucrt_handler_before = set_ucrt_abort_handler(on_ucrt_abort);
  if (owner == Owner::host) {
    [[maybe_unused]] static const int once = std::atexit(record_exit);
  }
  prepare_thread();
  return std::unique_ptr<FaultHandler>(new FaultHandler);
}

FaultHandler::~FaultHandler() {
  // One that came later stays.
  if (const auto filter = ::SetUnhandledExceptionFilter(installed.filter_before);
      filter != on_unhandled_exception) {
    ::SetUnhandledExceptionFilter(filter);
  }
  if (const SignalHandler handler = set_ucrt_abort_handler(installed.ucrt_handler_before);
      handler != on_ucrt_abort) {
    set_ucrt_abort_handler(handler);
  }
  if (const auto handler = std::signal(SIGABRT, installed.abort_handler_before);
      handler != on_abort) {
    std::signal(SIGABRT, handler);
  }
  installed.observer = nullptr;
}

void FaultHandler::prepare_thread() {
  if (installed.observer.load(std::memory_order_relaxed) != nullptr) {
    [[maybe_unused]] thread_local const bool reserved = [] {
      ULONG bytes = 64 * 1024;
      return ::SetThreadStackGuarantee(&bytes) != 0;
    }();
  }
}

void FaultHandler::continue_after_fork() {}

// If the thread holds a lock that this needs, the host ends the process a moment later.
void FaultHandler::examine_if_asked() {
  FaultObserver* const observer = installed.observer;
  const std::optional<std::uint32_t> id =
      observer != nullptr ? observer->thread_to_examine() : std::nullopt;
  if (!id) {
    return;
  }
  const Handle thread(::OpenThread(THREAD_SUSPEND_RESUME | THREAD_GET_CONTEXT, FALSE, *id));
  CONTEXT context{};
  context.ContextFlags = CONTEXT_FULL;
  if (::SuspendThread(thread.get()) != static_cast<DWORD>(-1) &&
      ::GetThreadContext(thread.get(), &context) != 0) {
    EXCEPTION_RECORD record{};
#ifdef _M_X64
    record.ExceptionAddress = reinterpret_cast<void*>(context.Rip);
#endif
    const EXCEPTION_POINTERS place{&record, &context};
    record_fault("timeout", &place);
  }
  ::TerminateProcess(::GetCurrentProcess(), 1);
}

std::uint32_t thread_id() {
  return ::GetCurrentThreadId();
}

void write_to_stderr(std::string_view text) {
  DWORD written = 0;
  ::WriteFile(::GetStdHandle(STD_ERROR_HANDLE), text.data(), static_cast<DWORD>(text.size()),
              &written, nullptr);
}

} // namespace bulkhead::os
