// What files.hpp and program.hpp need of Windows.
#include <chrono>
#include <filesystem>
#include <stdexcept>

#include "os/windows/command_line.hpp"
#include "os/windows/disk.hpp"
#include "os/windows/wide.hpp"
#include "support/program.hpp"
#include "support/readable.hpp"

#include <sddl.h>

namespace bulkhead::test {
namespace {

using LocalMemory = std::unique_ptr<void, decltype(&::LocalFree)>;

void require(bool succeeded, std::string_view verb, const std::string& subject) {
  if (!succeeded) {
    throw std::runtime_error(os::last_error(verb, subject).reason);
  }
}

std::wstring user_as_text() {
  HANDLE token = nullptr;
  ::OpenProcessToken(::GetCurrentProcess(), TOKEN_QUERY, &token);
  const os::Handle owned(token);
  std::vector<TOKEN_USER> user(16);
  DWORD size = 0;
  wchar_t* text = nullptr;
  require(::GetTokenInformation(token, TokenUser, user.data(), 16 * sizeof user[0], &size) != 0 &&
              ::ConvertSidToStringSidW(user[0].User.Sid, &text) != 0,
          "name", "the user");
  const LocalMemory held(text, ::LocalFree);
  return text;
}

// `others` is further entries, in the language of security descriptors.
void set_access(const std::string& path, const std::wstring& others) {
  static const std::wstring owner =
      L"O:" + user_as_text() + L"D:P(A;;FA;;;" + user_as_text() + L")";
  void* descriptor = nullptr;
  ::ConvertStringSecurityDescriptorToSecurityDescriptorW((owner + others).c_str(), SDDL_REVISION_1,
                                                         &descriptor, nullptr);
  const LocalMemory held(descriptor, ::LocalFree);
  require(::SetFileSecurityW(os::to_wide(path).c_str(),
                             OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION,
                             descriptor) != 0,
          "set the access list of", path);
}

os::Handle inheritable(const std::string& path, DWORD access) {
  SECURITY_ATTRIBUTES inherited{sizeof inherited, nullptr, TRUE};
  return os::Handle(::CreateFileW(os::to_wide(path).c_str(), access, os::share_everything,
                                  &inherited, OPEN_EXISTING, 0, nullptr));
}

} // namespace

// Wine adds the system to every list.
bool is_private(const std::string& path) {
  std::vector<char> descriptor(4096);
  DWORD size = 0;
  wchar_t* text = nullptr;
  require(::GetFileSecurityW(os::to_wide(path).c_str(), DACL_SECURITY_INFORMATION,
                             descriptor.data(), 4096, &size) != 0 &&
              ::ConvertSecurityDescriptorToStringSecurityDescriptorW(
                  descriptor.data(), SDDL_REVISION_1, DACL_SECURITY_INFORMATION, &text, nullptr) !=
                  0,
          "read the access list of", path);
  const LocalMemory held(text, ::LocalFree);
  const std::wstring list = text;
  for (std::size_t end = 0; (end = list.find(L')', end + 1)) != std::wstring::npos;) {
    if (!list.substr(0, end).ends_with(L";SY") && !list.substr(0, end).ends_with(user_as_text())) {
      return false;
    }
  }
  return list.ends_with(L')');
}

void keep_private(const std::string& path) {
  set_access(path, L"");
}

void open_to_others(const std::string& path) {
  set_access(path, L"(A;OICI;FR;;;WD)");
}

void open_to_all(const std::string& path) {
  set_access(path, L"(A;;FA;;;WD)");
}

void make_irregular(const std::string& path) {
  std::filesystem::create_directory(path);
}

void set_age(const std::string& path, long seconds) {
  const std::chrono::nanoseconds then =
      std::chrono::system_clock::now().time_since_epoch() - std::chrono::seconds(seconds);
  const std::int64_t ticks = os::to_system_time(then.count());
  const FILETIME time{static_cast<DWORD>(ticks), static_cast<DWORD>(ticks >> 32)};
  const Result<os::Handle> file = os::open_handle(path, "date", {.access = FILE_WRITE_ATTRIBUTES});
  require(::SetFileTime(file->get(), nullptr, nullptr, &time) != 0, "date", path);
}

void set_environment(const std::string& name, const std::string& value) {
  ::_wputenv(os::to_wide(name + "=" + value).c_str());
}

Program::Program(const std::vector<std::string>& arguments, const Launch& launch) {
  if (launch.descriptor_limit != 0) {
    throw std::runtime_error("Windows has no limit on descriptors to set");
  }
  write_file(files_ / "in", launch.input);
  write_file(files_ / "out", "");
  write_file(files_ / "err", "");
  const os::Handle input = inheritable(files_ / "in", GENERIC_READ);
  const os::Handle output = inheritable(files_ / "out", FILE_APPEND_DATA | SYNCHRONIZE);
  const os::Handle errors = inheritable(files_ / "err", FILE_APPEND_DATA | SYNCHRONIZE);
  STARTUPINFOW startup{};
  startup.cb = sizeof startup;
  startup.dwFlags = STARTF_USESTDHANDLES;
  startup.hStdInput = input.get();
  startup.hStdOutput = output.get();
  startup.hStdError = errors.get();

  std::vector<std::string> variables = os::current_environment();
  for (const std::string& entry : launch.environment) {
    const std::string name = entry.substr(0, entry.find('=') + 1);
    std::erase_if(variables, [&](const std::string& old) { return old.starts_with(name); });
    variables.push_back(entry);
  }
  std::wstring environment = os::environment_block(variables);
  std::wstring line = *os::command_line_of(arguments);
  const std::wstring directory = os::to_wide(launch.directory);
  PROCESS_INFORMATION made{};
  require(::CreateProcessW(nullptr, line.data(), nullptr, nullptr, TRUE,
                           CREATE_UNICODE_ENVIRONMENT |
                               (launch.own_console ? CREATE_NO_WINDOW : DETACHED_PROCESS),
                           environment.data(), directory.empty() ? nullptr : directory.c_str(),
                           &startup, &made) != 0,
          "run", arguments.front());
  ::CloseHandle(made.hThread);
  handle_.reset(made.hProcess, ::CloseHandle);
  pid_ = static_cast<int>(made.dwProcessId);
}

Program::~Program() {
  if (handle_) {
    kill();
    ::WaitForSingleObject(handle_.get(), INFINITE);
  }
}

void Program::kill() const {
  ::TerminateProcess(handle_.get(), 128 + 9);
}

Ended Program::wait() {
  DWORD status = 0;
  ::WaitForSingleObject(handle_.get(), INFINITE);
  ::GetExitCodeProcess(handle_.get(), &status);
  handle_.reset();
  pid_ = 0;
  return {static_cast<int>(status), out(), err()};
}

bool is_running(std::int64_t process) {
  const os::Handle handle(::OpenProcess(SYNCHRONIZE, FALSE, static_cast<DWORD>(process)));
  return handle && ::WaitForSingleObject(handle.get(), 0) == WAIT_TIMEOUT;
}

std::function<bool(int)> watch_readable(int descriptor, PollMode) {
  return [descriptor](int wait_ms) {
    return ::WaitForSingleObject(LongToHandle(descriptor), wait_ms) == WAIT_OBJECT_0;
  };
}

} // namespace bulkhead::test
