#include "os/event_loop.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <uv.h>

#include <array>

#include "os/error.hpp"
#include "os/loop_watcher.hpp"
#include "os/posix/descriptor.hpp"

namespace bulkhead::os {
namespace {

// libuv aborts when it closes a descriptor below 3, and a stray write to a closed stdout would land
// in whichever file took its number.
void occupy_standard_descriptors() {
  for (int number = 0; number <= STDERR_FILENO; ++number) {
    if (::fcntl(number, F_GETFD) < 0) {
      Descriptor null(::open("/dev/null", O_RDWR | O_CLOEXEC));
      if (null.get() <= STDERR_FILENO) {
        null.release();
      }
    }
  }
}

// The first uv_loop_init aborts if it gets some of the descriptors that it needs but not all.
Result<void> probe_free_descriptors() {
  std::array<Descriptor, 8> probes;
  for (Descriptor& probe : probes) {
    probe = Descriptor(::eventfd(0, EFD_CLOEXEC));
    if (!probe) {
      Error error = system_error(errno, "cannot create a runtime, which needs 8 free descriptors");
      error.fix = "raise the limit with `ulimit -n`, or close some files first";
      return error;
    }
  }
  return {};
}

class EpollLoop final : public EventLoop {
public:
  Result<void> open() {
    wake_ = Descriptor(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
    if (const int failure = wake_ ? uv_loop_init(&loop_) : -errno) {
      return system_error(-failure, "cannot create the event loop");
    }
    open_ = true;
    if (const int failure = uv_poll_init(&loop_, &wake_poll_, wake_.get())) {
      return system_error(-failure, "cannot create the event loop");
    }
    wake_poll_.data = this;
    uv_poll_start(&wake_poll_, UV_READABLE, [](uv_poll_t* poll, int, int) {
      std::uint64_t count = 0;
      ::syscall(SYS_read, static_cast<EpollLoop*>(poll->data)->wake_.get(), &count, sizeof count);
    });
    return {};
  }

  ~EpollLoop() override {
    watcher_.stop(*this);
    if (open_) {
      close_loop(loop_);
    }
  }

  uv_loop_s* native() override { return &loop_; }
  [[nodiscard]] int wake_descriptor() const override { return wake_.get(); }

  // A raw system call, since ThreadSanitizer cannot tell one thread's table from another's.
  void wake() override {
    const int saved = errno;
    const std::uint64_t one = 1;
    ::syscall(SYS_write, wake_.get(), &one, sizeof one);
    errno = saved;
  }

  Result<void> watch(std::function<void()> ready) override {
    return watcher_.start([this] { wait_for_work(); }, std::move(ready));
  }

  void rearm() override { watcher_.rearm(); }

  // libuv's own epoll descriptor will do, once the alarm is one of its sources.
  Result<int> open_for_polling() override {
    if (!alarm_) {
      Descriptor alarm(::timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK));
      if (const int failure = alarm ? uv_poll_init(&loop_, &alarm_poll_, alarm.get()) : -errno) {
        return system_error(-failure, "cannot make the loop's descriptor");
      }
      alarm_ = std::move(alarm);
      uv_poll_start(&alarm_poll_, UV_READABLE, [](uv_poll_t*, int, int) {});
      uv_run(&loop_, UV_RUN_NOWAIT); // only this hands libuv's sources to the kernel
    }
    return uv_backend_fd(&loop_);
  }

  // Setting the timer also ends its being readable. A delay of 0 would turn it off.
  void set_alarm(std::uint32_t delay_ms) override {
    const bool wanted = delay_ms != 0 && delay_ms != BH_FOREVER;
    if (std::exchange(alarm_is_set_, wanted) || wanted) {
      itimerspec due{};
      if (wanted) {
        due.it_value = {delay_ms / 1000, delay_ms % 1000 * 1'000'000L};
      }
      ::timerfd_settime(alarm_.get(), 0, &due, nullptr);
    }
    if (delay_ms == 0) {
      wake();
    }
  }

private:
  void wait_for_work() const {
    std::array<pollfd, 2> sources{{{uv_backend_fd(&loop_), POLLIN, 0}, {wake_.get(), POLLIN, 0}}};
    uninterrupted([&] { return ::poll(sources.data(), sources.size(), -1); });
  }

  Descriptor wake_;
  uv_loop_t loop_{};
  uv_poll_t wake_poll_{};
  Descriptor alarm_;
  uv_poll_t alarm_poll_{};
  bool alarm_is_set_ = false;
  bool open_ = false;
  LoopWatcher watcher_;
};

} // namespace

const std::uint32_t descriptors_for_polling = 1; // the alarm

Result<void> EventLoop::prepare_process() {
  occupy_standard_descriptors();
  return probe_free_descriptors();
}

Result<std::unique_ptr<EventLoop>> EventLoop::create() {
  auto loop = std::make_unique<EpollLoop>();
  if (const Result<void> opened = loop->open(); !opened) {
    return opened.error();
  }
  return std::unique_ptr<EventLoop>(std::move(loop));
}

} // namespace bulkhead::os
