#include "os/local_socket.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "os/raw_file.hpp"
#include "os/thread.hpp"
#include "os/windows/pipe.hpp"
#include "os/windows/security.hpp"
#include "os/windows/wide.hpp"

namespace bulkhead::os {
namespace {

constexpr DWORD local_pipe_capacity = 64 * 1024;
constexpr DWORD busy_pipe_wait_ms = 200;
constexpr int busy_pipe_attempts = 10;

// The file's name has a random part, so it is unique on the machine.
std::wstring local_pipe_name(const std::string& path) {
  return L"\\\\.\\pipe\\bulkhead-control-" + to_wide(raw::name_of(path));
}

// Empty if it cannot be told.
Account account_of_process(HANDLE process) {
  HANDLE opened = nullptr;
  if (process == nullptr || ::OpenProcessToken(process, TOKEN_QUERY, &opened) == 0) {
    return {};
  }
  const Handle token(opened);
  struct {
    TOKEN_USER head;
    std::array<char, SECURITY_MAX_SID_SIZE> room;
  } user{};
  DWORD size = 0;
  if (::GetTokenInformation(token.get(), TokenUser, &user, sizeof user, &size) == 0) {
    return {};
  }
  return {static_cast<const char*>(user.head.User.Sid), ::GetLengthSid(user.head.User.Sid)};
}

class PipeConnection final : public LocalConnection {
public:
  PipeConnection(Handle pipe, bool is_server) : pipe_(std::move(pipe)), is_server_(is_server) {}

  ~PipeConnection() override {
    if (reading_) {
      read_request_.cancel(pipe_.get());
    }
    if (writing_) {
      write_request_.cancel(pipe_.get());
    }
  }

  std::optional<std::size_t> read(std::span<char> buffer) override {
    if (!is_reading() && unread_.empty()) {
      return read_failed_ ? std::nullopt : std::optional<std::size_t>(0);
    }
    const std::size_t count = unread_.copy(buffer.data(), buffer.size());
    unread_.remove_prefix(count);
    return count;
  }

  std::optional<std::size_t> write(std::string_view bytes) override {
    if (is_writing()) {
      return 0;
    }
    if (!write_failed_) {
      outgoing_ = bytes.substr(0, local_pipe_capacity);
      writing_ =
          has_begun(::WriteFile(pipe_.get(), outgoing_.data(), static_cast<DWORD>(outgoing_.size()),
                                nullptr, &write_request_));
      write_failed_ = !writing_;
    }
    return write_failed_ ? std::nullopt : std::optional(outgoing_.size());
  }

  bool is_writing() override {
    DWORD count = 0;
    writing_ = writing_ && !has_ended(write_request_, count, write_failed_);
    return writing_;
  }

  void wait(bool to_write, std::uint32_t timeout_ms) override {
    std::vector<HANDLE> events;
    if (add_events(to_write, events)) {
      ::WaitForMultipleObjects(static_cast<DWORD>(events.size()), events.data(), FALSE, timeout_ms);
    }
  }

  [[nodiscard]] bool client_is_entitled() const override {
    ULONG id = 0;
    const BOOL known = is_server_ ? ::GetNamedPipeClientProcessId(pipe_.get(), &id)
                                  : ::GetNamedPipeServerProcessId(pipe_.get(), &id);
    const Handle peer(known != 0 ? ::OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, FALSE, id)
                                 : nullptr);
    const Account account = account_of_process(peer.get());
    return !account.empty() && account == account_of_process(::GetCurrentProcess());
  }

  // False if it is ready already.
  bool add_events(bool to_write, std::vector<HANDLE>& events) {
    if (!is_reading() || (to_write && !is_writing())) {
      return false;
    }
    events.push_back(read_request_.event.get());
    if (to_write) {
      events.push_back(write_request_.event.get());
    }
    return true;
  }

private:
  static bool has_begun(BOOL result) { return result != 0 || ::GetLastError() == ERROR_IO_PENDING; }

  bool has_ended(Overlapped& request, DWORD& count, bool& failed) const {
    const bool succeeded = ::GetOverlappedResult(pipe_.get(), &request, &count, FALSE) != 0;
    if (!succeeded && ::GetLastError() == ERROR_IO_INCOMPLETE) {
      return false;
    }
    failed = !succeeded;
    return true;
  }

  // Keeps a read under way whenever all earlier bytes have been taken.
  bool is_reading() {
    if (!reading_ && !read_failed_ && unread_.empty()) {
      reading_ = has_begun(
          ::ReadFile(pipe_.get(), incoming_.data(), local_pipe_capacity, nullptr, &read_request_));
      read_failed_ = !reading_;
    }
    if (DWORD count = 0; reading_ && has_ended(read_request_, count, read_failed_)) {
      reading_ = false;
      unread_ = {incoming_.data(), read_failed_ ? 0 : count};
    }
    return reading_;
  }

  Handle pipe_;
  bool is_server_;
  Overlapped read_request_;
  Overlapped write_request_;
  std::vector<char> incoming_ = std::vector<char>(local_pipe_capacity);
  std::string_view unread_;
  std::string outgoing_;
  bool reading_ = false;
  bool writing_ = false;
  bool read_failed_ = false;
  bool write_failed_ = false;
};

class PipeListener final : public LocalListener {
public:
  ~PipeListener() override { drop_instance(); }

  void run(const std::function<void()>& function) override { function(); }

  Result<std::thread> start_thread(std::function<void()> body) override {
    return os::start_thread("bh-control", std::move(body));
  }

  Result<void> listen(const std::string& path) override {
    if (path != path_) {
      Result<PrivateAccess> access = PrivateAccess::create(path, false);
      if (!access) {
        return access.error();
      }
      drop_instance();
      access_ = std::move(*access);
      name_ = local_pipe_name(path);
      instance_ = doorbell_ ? make_instance(FILE_FLAG_FIRST_PIPE_INSTANCE) : Handle();
      if (!instance_) {
        return last_error("listen at", path);
      }
      path_ = path;
    }
    const Result<raw::RawFile> file = raw::RawFile::create(path);
    return file ? Result<void>() : file.error();
  }

  std::unique_ptr<LocalConnection> accept() override {
    if (is_connecting() || !instance_) {
      return nullptr;
    }
    // The next instance comes first, so that the name never ceases to exist.
    Handle client = std::exchange(instance_, make_instance(0));
    connected_ = false;
    return std::make_unique<PipeConnection>(std::move(client), true);
  }

  void wait(std::span<const Interest> interests, bool to_accept,
            std::uint32_t timeout_ms) override {
    std::vector<HANDLE> events{doorbell_.get()};
    if (is_connecting() && to_accept) {
      events.push_back(connect_request_.event.get());
    }
    bool must_wait = !(connected_ && to_accept);
    for (const auto& [connection, to_write] : interests) {
      must_wait &= static_cast<PipeConnection*>(connection)->add_events(to_write, events);
    }
    if (must_wait) {
      ::WaitForMultipleObjects(static_cast<DWORD>(events.size()), events.data(), FALSE, timeout_ms);
    }
  }

  void wake() override { ::SetEvent(doorbell_.get()); }

  [[nodiscard]] std::uint32_t shared_descriptors() const override { return 0; }

private:
  Handle make_instance(DWORD flags) {
    return Handle(
        ::CreateNamedPipeW(name_.c_str(), PIPE_ACCESS_DUPLEX | FILE_FLAG_OVERLAPPED | flags,
                           PIPE_TYPE_BYTE | PIPE_REJECT_REMOTE_CLIENTS, PIPE_UNLIMITED_INSTANCES,
                           local_pipe_capacity, local_pipe_capacity, 0, access_.attributes()));
  }

  void drop_instance() {
    if (std::exchange(connecting_, false)) {
      connect_request_.cancel(instance_.get());
    }
    instance_ = Handle();
    connected_ = false;
  }

  // A client that has come and gone counts as connected. Its first read fails.
  bool is_connecting() {
    if (!instance_) {
      instance_ = make_instance(0);
    }
    if (instance_ && !connecting_ && !connected_) {
      connecting_ = ::ConnectNamedPipe(instance_.get(), &connect_request_) == 0 &&
                    ::GetLastError() == ERROR_IO_PENDING;
      connected_ = !connecting_;
    }
    if (DWORD failure = 0; connecting_ && connect_request_.ended(instance_.get(), failure)) {
      connecting_ = false;
      connected_ = true;
    }
    return connecting_;
  }

  Handle doorbell_{::CreateEventW(nullptr, FALSE, FALSE, nullptr)};
  std::string path_;
  std::wstring name_;
  PrivateAccess access_;
  Handle instance_;
  Overlapped connect_request_;
  bool connecting_ = false;
  bool connected_ = false;
};

} // namespace

Result<std::unique_ptr<LocalConnection>> LocalConnection::connect(const std::string& path) {
  const std::wstring name = local_pipe_name(path);
  for (int attempt = 1;; ++attempt) {
    // Whoever has the name may learn who we are, but not act as us.
    Handle pipe(::CreateFileW(
        name.c_str(), GENERIC_READ | GENERIC_WRITE, 0, nullptr, OPEN_EXISTING,
        FILE_FLAG_OVERLAPPED | SECURITY_SQOS_PRESENT | SECURITY_IDENTIFICATION, nullptr));
    if (pipe) {
      return std::unique_ptr<LocalConnection>(
          std::make_unique<PipeConnection>(std::move(pipe), false));
    }
    const DWORD failure = ::GetLastError();
    if (failure == ERROR_FILE_NOT_FOUND) {
      return Error{BH_ERROR_NOT_FOUND, "nobody listens at " + path};
    }
    if (failure != ERROR_PIPE_BUSY) {
      return windows_error(failure, "cannot connect to " + path);
    }
    if (attempt == busy_pipe_attempts) {
      return Error{BH_ERROR_BUSY, "cannot connect to " + path + ": it accepts nobody", {}, true};
    }
    ::WaitNamedPipeW(name.c_str(), busy_pipe_wait_ms);
  }
}

Result<std::unique_ptr<LocalListener>> LocalListener::create(int /*wake_descriptor*/) {
  return std::unique_ptr<LocalListener>(std::make_unique<PipeListener>());
}

} // namespace bulkhead::os
