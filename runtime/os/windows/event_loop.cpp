#include "os/event_loop.hpp"

#include <uv.h>

#include <mutex>

#include "os/loop_watcher.hpp"
#include "os/windows/error.hpp"

namespace bulkhead::os {
namespace {

// libuv registers callbacks for the life of the process, so the library must never be unloaded.
void stay_loaded() {
  HMODULE module = nullptr;
  ::GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                       reinterpret_cast<const wchar_t*>(&stay_loaded), &module);
}

class PortLoop final : public EventLoop {
public:
  Result<void> open() {
    const UINT error_mode = ::GetErrorMode(); // the first loop changes it, and it is the host's
    const int failure = uv_loop_init(&loop_);
    ::SetErrorMode(error_mode);
    if (failure != 0) {
      return Error{BH_ERROR_FAILED,
                   std::string("cannot create the event loop: ") + uv_strerror(failure)};
    }
    open_ = true;
    // libuv's port lets one thread run at a time. A host's thread that has stepped the loop, and is
    // now busy with other things, would keep the watcher or the loop's own thread from waking.
    Handle port(::CreateIoCompletionPort(INVALID_HANDLE_VALUE, nullptr, 0, MAXLONG));
    if (!port) {
      return last_error("create", "the event loop");
    }
    const Handle replaced(std::exchange(loop_.iocp, port.release()));
    uv_async_init(&loop_, &wake_, nullptr);
    return {};
  }

  ~PortLoop() override {
    watcher_.stop(*this);
    if (open_) {
      close_loop(loop_);
    }
  }

  uv_loop_s* native() override { return &loop_; }
  [[nodiscard]] int wake_descriptor() const override { return -1; }
  void wake() override { uv_async_send(&wake_); }

  Result<void> watch(std::function<void()> ready) override {
    if (std::exchange(is_watched_, true)) {
      return {};
    }
    Result<void> started = watcher_.start([this] { wait_for_packet(); },
                                          [this, ready = std::move(ready)] {
                                            note_packet(true);
                                            ready();
                                          });
    is_watched_ = static_cast<bool>(started);
    return started;
  }

  void rearm() override {
    note_packet(false);
    watcher_.rearm();
  }

  // One timer stands for both: the watcher sets it off at once when a packet has come.
  Result<int> open_for_polling() override {
    if (const Result<void> watched = watch([] {}); !watched) {
      return watched.error();
    }
    const std::lock_guard lock(mutex_);
    if (!alarm_) {
      alarm_ = Handle(::CreateWaitableTimerW(nullptr, TRUE, nullptr));
      if (!alarm_) {
        return last_error("make", "the loop's descriptor");
      }
      set_timer(0);
    }
    return static_cast<int>(as_native(alarm_.get())); // only 32 bits of a handle count
  }

  void set_alarm(std::uint32_t delay_ms) override {
    const std::lock_guard lock(mutex_);
    set_timer(has_packet_ ? 0 : delay_ms);
  }

private:
  // Setting it also ends its being signalled, which cancelling it would not. So BH_FOREVER is 49
  // days, and costs one needless step.
  void set_timer(std::uint32_t delay_ms) const {
    LARGE_INTEGER due{};
    due.QuadPart = -10'000 * std::int64_t{delay_ms};
    ::SetWaitableTimer(alarm_.get(), &due, 0, nullptr, nullptr, FALSE);
  }

  void note_packet(bool has_come) {
    const std::lock_guard lock(mutex_);
    has_packet_ = has_come;
    if (has_come && alarm_) {
      set_timer(0);
    }
  }

  // A port cannot be watched without taking a packet, so it is put back. libuv reads the outcome of
  // an operation from its OVERLAPPED, and that stays as it is.
  void wait_for_packet() const {
    OVERLAPPED_ENTRY packet{};
    ULONG count = 0;
    if (::GetQueuedCompletionStatusEx(loop_.iocp, &packet, 1, &count, INFINITE, FALSE) != 0) {
      ::PostQueuedCompletionStatus(loop_.iocp, packet.dwNumberOfBytesTransferred,
                                   packet.lpCompletionKey, packet.lpOverlapped);
    }
  }

  uv_loop_t loop_{};
  uv_async_t wake_{};
  bool open_ = false;
  bool is_watched_ = false;
  LoopWatcher watcher_;

  std::mutex mutex_; // guards all below it
  Handle alarm_;
  bool has_packet_ = false;
};

} // namespace

const std::uint32_t descriptors_for_polling = 0; // a timer does not count

Result<void> EventLoop::prepare_process() {
  return {};
}

Result<std::unique_ptr<EventLoop>> EventLoop::create() {
  stay_loaded();
  auto loop = std::make_unique<PortLoop>();
  if (const Result<void> opened = loop->open(); !opened) {
    return opened.error();
  }
  return std::unique_ptr<EventLoop>(std::move(loop));
}

} // namespace bulkhead::os
