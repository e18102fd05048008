#include "system/console.hpp"

#include <fcntl.h>
#include <io.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <mutex>

#include "os/windows/handle.hpp"
#include "os/windows/wide.hpp"

#include <shellapi.h>

namespace bulkhead::os {
namespace {

HANDLE handle_of(std::FILE* stream) {
  return as_handle(::_get_osfhandle(::_fileno(stream)));
}

std::mutex receiver_mutex;
std::function<void(Signal)> receiver;

// Windows calls this on a new thread.
BOOL WINAPI on_console_event(DWORD event) {
  {
    const std::lock_guard lock(receiver_mutex);
    if (!receiver) {
      return FALSE;
    }
    receiver(event == CTRL_C_EVENT ? Signal::interrupt : Signal::terminate);
  }
  // After any other event the process ends as soon as this returns. Windows waits a few seconds.
  if (event != CTRL_C_EVENT && event != CTRL_BREAK_EVENT) {
    ::Sleep(INFINITE);
  }
  return TRUE;
}

} // namespace

// The arguments of main() have been through the ANSI code page, which loses most of Unicode.
std::vector<std::string> begin_console(int /*count*/, char** /*arguments*/) {
  for (std::FILE* const stream : {stdin, stdout, stderr}) {
    ::_setmode(::_fileno(stream), _O_BINARY);
  }
  std::setvbuf(stderr, nullptr, _IONBF, 0); // msvcrt.dll buffers it unless it is a console
  int count = 0;
  const std::unique_ptr<wchar_t*, decltype(&::LocalFree)> words(
      ::CommandLineToArgvW(::GetCommandLineW(), &count), ::LocalFree);
  std::vector<std::string> arguments;
  for (int index = 1; index < count; ++index) {
    arguments.push_back(to_narrow(words.get()[index]));
  }
  return arguments;
}

// Not by _isatty, which says so of the null device too.
bool is_terminal(std::FILE* stream) {
  DWORD mode = 0;
  return ::GetConsoleMode(handle_of(stream), &mode) != 0;
}

// A console would read bytes by its code page, which is the shell's and not ours to change.
bool write_text(std::FILE* stream, std::string_view text) {
  if (!is_terminal(stream)) {
    return (text.empty() || std::fwrite(text.data(), text.size(), 1, stream) == 1) &&
           std::fflush(stream) == 0;
  }
  std::fflush(stream);
  const std::wstring wide = to_wide(text);
  for (std::wstring_view rest = wide; !rest.empty();) {
    DWORD count = static_cast<DWORD>(std::min<std::size_t>(rest.size(), 8192));
    count -= count > 1 && IS_HIGH_SURROGATE(rest[count - 1]) ? 1 : 0;
    if (::WriteConsoleW(handle_of(stream), rest.data(), count, &count, nullptr) == 0) {
      errno = EIO;
      return false;
    }
    rest.remove_prefix(count);
  }
  return true;
}

bool write_unbuffered(std::FILE* stream, std::string_view text) {
  if (is_terminal(stream)) {
    return write_text(stream, text);
  }
  while (!text.empty()) {
    auto count = static_cast<DWORD>(std::min<std::size_t>(text.size(), 65536));
    if (::WriteFile(handle_of(stream), text.data(), count, &count, nullptr) == 0) {
      errno = ::GetLastError() == ERROR_DISK_FULL ? ENOSPC : EIO;
      return false;
    }
    text.remove_prefix(count);
  }
  return true;
}

OwnStreams take_standard_streams() {
  const OwnStreams own{::_fdopen(::_dup(0), "rb"), ::_fdopen(::_dup(1), "wb")};
  const int nothing = ::_open("NUL", _O_RDONLY);
  ::_dup2(nothing, 0);
  ::_close(nothing);
  ::_dup2(2, 1);
  return own;
}

std::string read_unbuffered(std::FILE* stream) {
  std::string bytes(std::size_t{64} * 1024, '\0');
  DWORD count = 0;
  ::ReadFile(handle_of(stream), bytes.data(), static_cast<DWORD>(bytes.size()), &count, nullptr);
  bytes.resize(count);
  return bytes;
}

std::string describe_write_failure(int code) {
  return std::strerror(code);
}

std::optional<std::uint64_t> native_descriptor(unsigned number) {
  const std::intptr_t handle = ::_get_osfhandle(static_cast<int>(number));
  return handle > 0 ? std::optional<std::uint64_t>(handle) : std::nullopt;
}

struct SignalListener::State {};

SignalListener::SignalListener(std::function<void(Signal)> receive, Taken /*taken*/) {
  const std::lock_guard lock(receiver_mutex);
  receiver = std::move(receive);
  ::SetConsoleCtrlHandler(on_console_event, TRUE);
}

SignalListener::~SignalListener() {
  const std::lock_guard lock(receiver_mutex);
  receiver = nullptr;
}

// Windows asks the newest handler first, and has no way to tell whose that is. A handler may
// be in its list more than once.
void SignalListener::reclaim() {
  ::SetConsoleCtrlHandler(on_console_event, TRUE);
}

void leave_signals_to_listener() {}

} // namespace bulkhead::os
