// The doorbell is a pipe. One byte on it is a ring, another is followed by the description of
// a socket, and a third by the handles of files. A thread of the helper that waits for room waits
// on an event.
#include "os/doorbell.hpp"

#include <io.h>

#include <array>
#include <cstring>
#include <deque>
#include <mutex>
#include <vector>

#include "os/helper.hpp"
#include "os/windows/pipe.hpp"

namespace bulkhead::os {
namespace {

Result<OwnedSocket> open_described_socket(WSAPROTOCOL_INFOW& description) {
  const SOCKET socket =
      ::WSASocketW(FROM_PROTOCOL_INFO, FROM_PROTOCOL_INFO, FROM_PROTOCOL_INFO, &description, 0,
                   WSA_FLAG_OVERLAPPED | WSA_FLAG_NO_HANDLE_INHERIT);
  if (socket == INVALID_SOCKET) {
    return last_error("take", "a socket");
  }
  return OwnedSocket(static_cast<std::intptr_t>(socket));
}

constexpr char bell_byte = '\xb7';
constexpr char socket_byte = '\xb8';
constexpr char files_byte = '\xb9';
constexpr std::size_t most_waiting_messages_with_files = 4;

// Either way these are handles of the helper, made for the receiver. The rest are null.
using PassedFiles = std::array<HANDLE, BH_VALUE_MAX_FILES>;

// The first bytes on the pipe. The handles are the helper's.
struct MemoryOffer {
  HANDLE mapping;
  HANDLE room;
  std::uint64_t host_process;
};

using SharedView = std::unique_ptr<char, decltype(&::UnmapViewOfFile)>;

SharedView map_view(const Handle& mapping, std::size_t size) {
  return {static_cast<char*>(::MapViewOfFile(mapping.get(), FILE_MAP_WRITE, 0, 0, size)),
          ::UnmapViewOfFile};
}

HANDLE pipe_to_host() {
  return as_handle(::_get_osfhandle(helper_channel));
}

bool is_transferred(BOOL begun, Overlapped& request, std::size_t size) {
  DWORD count = 0;
  return (begun != 0 || ::GetLastError() == ERROR_IO_PENDING) &&
         ::GetOverlappedResult(pipe_to_host(), &request, &count, TRUE) != 0 && count == size;
}

class PipeDoorbell final : public Doorbell {
public:
  // The host's end has its channel from the start.
  PipeDoorbell(std::unique_ptr<Channel> channel, SharedView view, Handle room, DWORD other_process)
      : in_host_(channel != nullptr), channel_(std::move(channel)), view_(std::move(view)),
        room_(std::move(room)), other_process_(other_process) {
    if (in_host_) {
      helper_ = Handle(::OpenProcess(PROCESS_DUP_HANDLE, FALSE, other_process));
    } else {
      write_request_.emplace();
    }
  }

  [[nodiscard]] char* memory() const override { return view_.get(); }

  // Unlocking pages that are not locked takes them out of the working set.
  void discard(std::span<char> pages) override {
    ::VirtualAlloc(pages.data(), pages.size(), MEM_RESET, PAGE_READWRITE);
    ::VirtualUnlock(pages.data(), pages.size());
  }

  // If the pipe is full, it has rings enough.
  void ring() override { write({&bell_byte, 1}); }

  void listen(Scheduler& loop, Task& rung) override {
    if (!channel_) {
      channel_ = pipe_channel(loop, Handle(pipe_to_host()), true);
    }
    rung_ = &rung;
    channel_->await(true, false, rung);
  }

  Result<bool> answer() override {
    std::array<char, 1024> bytes{};
    const auto count = channel_->read(bytes);
    drained_ = !count || count->value_or(0) == 0;
    if (!count || *count == std::size_t{0}) {
      channel_->await(false, false, *rung_);
      return false;
    }
    for (const char byte : std::span(bytes).first(count->value_or(0))) {
      if (const Result<void> taken = take_byte(byte); !taken) {
        return taken.error();
      }
    }
    return true;
  }

  void wait_for_room(std::atomic<std::uint32_t>&) override {
    ::WaitForSingleObject(room_.get(), INFINITE);
  }

  void signal_room(std::atomic<std::uint32_t>&) override {
    if (in_host_) {
      ::SetEvent(room_.get());
    } else {
      ring();
    }
  }

  Result<void> send_socket(std::intptr_t socket) override {
    WSAPROTOCOL_INFOW description{};
    if (::WSADuplicateSocketW(static_cast<SOCKET>(socket), other_process_, &description) != 0) {
      return last_error("pass", "a socket");
    }
    std::string message(1, socket_byte);
    message.append(reinterpret_cast<const char*>(&description), sizeof description);
    if (!write(message)) {
      return Error{BH_ERROR_UNAVAILABLE, "cannot pass a socket: the other process does not read"};
    }
    return {};
  }

  void expect_sockets(std::size_t count) override {
    if (in_host_) {
      arrived_.clear();
      expected_ = std::min(count, most_passed_sockets);
    }
  }

  Result<OwnedSocket> take_socket() override {
    if (Result<void> come = read_until_one_is_in(arrived_, "socket"); !come) {
      return come.error();
    }
    Result<OwnedSocket> socket = std::move(arrived_.front());
    arrived_.erase(arrived_.begin());
    return socket;
  }

  Result<void> send_files(std::span<const std::intptr_t> files) override {
    PassedFiles passed{};
    HANDLE helper = in_host_ ? helper_.get() : ::GetCurrentProcess();
    bool is_whole = true;
    for (std::size_t index = 0; index < files.size() && is_whole; ++index) {
      is_whole = ::DuplicateHandle(::GetCurrentProcess(), as_handle(files[index]), helper,
                                   &passed.at(index), 0, FALSE, DUPLICATE_SAME_ACCESS) != 0;
    }
    std::string message(1, files_byte);
    message.append(reinterpret_cast<const char*>(&passed), sizeof passed);
    if (is_whole && write(message)) {
      return {};
    }
    for (HANDLE handle : passed) {
      ::DuplicateHandle(helper, handle, nullptr, nullptr, 0, FALSE, DUPLICATE_CLOSE_SOURCE);
    }
    return Error{BH_ERROR_UNAVAILABLE, "cannot pass a file: the other process does not take it", "",
                 true};
  }

  Result<std::vector<SystemFile>> take_files() override {
    if (Result<void> come = read_until_one_is_in(files_, "files"); !come) {
      return come.error();
    }
    std::vector<SystemFile> files = std::move(files_.front());
    files_.pop_front();
    return files;
  }

private:
  static constexpr int most_reads_for_a_socket = 16;

  template <class Queue> Result<void> read_until_one_is_in(const Queue& queue, const char* what) {
    drained_ = false;
    for (int reads = 0; reads < most_reads_for_a_socket && queue.empty() && !drained_; ++reads) {
      if (const Result<bool> open = answer(); !open) {
        return open.error();
      }
    }
    if (queue.empty()) {
      return Error{BH_ERROR_CORRUPT, std::string("a message came without its ") + what};
    }
    return {};
  }

  void keep_files(const std::string& bytes) {
    PassedFiles passed{};
    std::memcpy(&passed, bytes.data(), sizeof passed);
    std::vector<SystemFile>& files = files_.emplace_back();
    for (HANDLE handle : std::span(passed.begin(), std::ranges::find(passed, nullptr))) {
      const bool is_ours =
          !in_host_ ||
          ::DuplicateHandle(helper_.get(), handle, ::GetCurrentProcess(), &handle, 0, FALSE,
                            DUPLICATE_SAME_ACCESS | DUPLICATE_CLOSE_SOURCE) != 0;
      files.push_back(is_ours ? SystemFile::adopt(as_native(handle)) : SystemFile());
    }
  }

  bool write(std::string_view bytes) {
    if (!write_request_) {
      const Result<std::size_t> count = channel_->write(bytes);
      return count && *count == bytes.size();
    }
    const std::lock_guard lock(write_mutex_);
    return is_transferred(::WriteFile(pipe_to_host(), bytes.data(),
                                      static_cast<DWORD>(bytes.size()), nullptr, &*write_request_),
                          *write_request_, bytes.size());
  }

  Result<void> take_byte(char byte) {
    if (!socket_message_.empty()) {
      socket_message_ += byte;
      if (socket_message_.size() == 1 + sizeof(WSAPROTOCOL_INFOW)) {
        arrived_.push_back(open_socket(std::exchange(socket_message_, {}).substr(1)));
      }
    } else if (!files_message_.empty()) {
      files_message_ += byte;
      if (files_message_.size() == 1 + sizeof(PassedFiles)) {
        keep_files(std::exchange(files_message_, {}).substr(1));
      }
    } else if (byte == files_byte &&
               !(in_host_ && files_.size() == most_waiting_messages_with_files)) {
      files_message_ = byte;
    } else if (byte == socket_byte) {
      if (in_host_ && expected_ == 0) {
        return Error{BH_ERROR_CORRUPT, "a descriptor came that was not asked for"};
      }
      expected_ -= in_host_ ? 1 : 0;
      socket_message_ = byte;
    } else if (byte != bell_byte) {
      return Error{BH_ERROR_CORRUPT, "bytes came that are no message"};
    }
    return {};
  }

  static Result<OwnedSocket> open_socket(const std::string& bytes) {
    WSAPROTOCOL_INFOW description{};
    std::memcpy(&description, bytes.data(), sizeof description);
    return open_described_socket(description);
  }

  bool in_host_;
  std::unique_ptr<Channel> channel_;
  SharedView view_;
  Handle room_;
  DWORD other_process_;
  Handle helper_; // in the host
  Task* rung_ = nullptr;
  std::mutex write_mutex_;
  std::optional<Overlapped> write_request_; // the helper's, guarded by write_mutex_
  bool drained_ = false;
  std::size_t expected_ = 0;
  std::string socket_message_; // what has come of it
  std::vector<Result<OwnedSocket>> arrived_;
  std::string files_message_;
  std::deque<std::vector<SystemFile>> files_;
};

} // namespace

Result<std::unique_ptr<Doorbell>> Doorbell::offer(std::unique_ptr<Channel> channel,
                                                  std::uint32_t helper_process, std::size_t size) {
  const Handle mapping(::CreateFileMappingW(INVALID_HANDLE_VALUE, nullptr, PAGE_READWRITE, 0,
                                            static_cast<DWORD>(size), nullptr));
  SharedView view = map_view(mapping, size);
  Handle room(view ? ::CreateEventW(nullptr, FALSE, FALSE, nullptr) : nullptr);
  if (!room) {
    return last_error("share memory with", "a helper");
  }
  const Handle helper(::OpenProcess(PROCESS_DUP_HANDLE, FALSE, helper_process));
  const auto copy = [&](const Handle& ours) {
    HANDLE theirs = nullptr;
    ::DuplicateHandle(::GetCurrentProcess(), ours.get(), helper.get(), &theirs, 0, FALSE,
                      DUPLICATE_SAME_ACCESS);
    return theirs;
  };
  // If any of this fails, the helper has ended or soon will, and its exit tells why.
  const MemoryOffer offer{copy(mapping), copy(room), ::GetCurrentProcessId()};
  static_cast<void>(channel->write({reinterpret_cast<const char*>(&offer), sizeof offer}));
  return std::unique_ptr<Doorbell>(std::make_unique<PipeDoorbell>(
      std::move(channel), std::move(view), std::move(room), helper_process));
}

Result<std::unique_ptr<Doorbell>> Doorbell::accept(std::size_t size) {
  MemoryOffer offer{};
  Overlapped request;
  if (!is_transferred(::ReadFile(pipe_to_host(), &offer, sizeof offer, nullptr, &request), request,
                      sizeof offer)) {
    return Error{BH_ERROR_UNAVAILABLE, "the host has gone"};
  }
  SharedView view = map_view(Handle(offer.mapping), size);
  if (!view || offer.room == nullptr) {
    return last_error("map", "the memory of a host of this release");
  }
  return std::unique_ptr<Doorbell>(std::make_unique<PipeDoorbell>(
      nullptr, std::move(view), Handle(offer.room), static_cast<DWORD>(offer.host_process)));
}

Result<OwnedSocket> duplicate_socket(std::intptr_t native) {
  WSAPROTOCOL_INFOW description{};
  if (::WSADuplicateSocketW(static_cast<SOCKET>(native), ::GetCurrentProcessId(), &description) !=
      0) {
    return last_error("copy", "a socket");
  }
  return open_described_socket(description);
}

OwnedSocket::~OwnedSocket() {
  if (native_ != -1) {
    ::closesocket(static_cast<SOCKET>(native_));
  }
}

} // namespace bulkhead::os
