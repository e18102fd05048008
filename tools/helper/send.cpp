#include "send.hpp"

#include <mutex>

#include "isolation/frame_files.hpp"
#include "isolation/ring.hpp"

namespace bulkhead::helper {
namespace {

// Short frames take the host far longer for each byte than long ones, and a heartbeat has to wait
// behind them. So they may fill only this much of the ring.
constexpr std::size_t most_unread_in_short_frames = std::size_t{48} * 1024;

class HostWriter final : FrameSink {
public:
  explicit HostWriter(std::unique_ptr<os::Doorbell> doorbell)
      : doorbell_(std::move(doorbell)), ring_(SharedRings::to_host(doorbell_->memory())) {}

  [[nodiscard]] os::Doorbell& doorbell() const { return *doorbell_; }

  Result<void> send(MessageType type, std::initializer_list<View> fields,
                    std::optional<std::intptr_t> socket, bool wakes_host = true) {
    const std::lock_guard lock(mutex_);
    wakes_host_ = wakes_host;
    if (Result<void> passed = socket ? doorbell_->send_socket(*socket) : Result<void>(); !passed) {
      return passed;
    }
    if (since_long_frame_ > most_unread_in_short_frames) {
      wait_until_unread_is_below(most_unread_in_short_frames);
    }
    const std::size_t size = write_frame(*this, type, fields);
    since_long_frame_ = size < most_unread_in_short_frames ? since_long_frame_ + size : 0;
    return {};
  }

  [[nodiscard]] bool holds_spare_pages() const { return holds_spare_pages_; }

  void release_spare_pages() {
    const std::lock_guard lock(mutex_);
    if (const std::span<char> pages = ring_.take_spare_pages(); !pages.empty()) {
      doorbell_->discard(pages);
      holds_spare_pages_ = false;
    }
  }

private:
  void begin_frame(std::size_t) override {}

  // The host takes only so many descriptors ahead of their frames.
  void pass_files(const FilesInValue& files) override {
    wait_until_unread_is_below(1);
    send_files(*doorbell_, files);
  }

  void write(std::string_view bytes) override {
    while (!bytes.empty()) {
      wait_until_unread_is_below(ring_capacity);
      bytes.remove_prefix(ring_.write(bytes));
      if (wakes_host_ && take_flag(ring_.state().reader_sleeps)) {
        doorbell_->ring();
      }
    }
    holds_spare_pages_.store(ring_.holds_spare_pages(), std::memory_order_relaxed);
  }

  // If the host ends meanwhile, this process is killed.
  void wait_until_unread_is_below(std::size_t bound) {
    while (ring_.unread_at_most() >= bound && ring_.unread() >= bound) {
      ring_.state().writer_waits.store(1);
      if (take_flag(ring_.state().reader_sleeps)) {
        doorbell_->ring(); // what it has not read may have been sent quietly
      }
      if (ring_.unread() >= bound) {
        doorbell_->wait_for_room(ring_.state().writer_waits);
      }
    }
  }

  std::unique_ptr<os::Doorbell> doorbell_;
  std::atomic<bool> holds_spare_pages_ = false;

  std::mutex mutex_;
  RingWriter ring_;                  // guarded by mutex_
  bool wakes_host_ = true;           // guarded by mutex_
  std::size_t since_long_frame_ = 0; // bytes; guarded by mutex_
};

HostWriter* host_writer = nullptr;

} // namespace

os::Doorbell& connect_to_host() {
  delete std::exchange(host_writer, nullptr);
  Result<std::unique_ptr<os::Doorbell>> doorbell = os::Doorbell::accept(SharedRings::size);
  host_writer = new HostWriter(std::move(*doorbell));
  return host_writer->doorbell();
}

void send(MessageType type, std::initializer_list<View> fields) {
  host_writer->send(type, fields, std::nullopt).check();
}

void send_quietly(MessageType type, std::initializer_list<View> fields) {
  host_writer->send(type, fields, std::nullopt, false).check();
}

Result<void> send_with_socket(MessageType type, std::initializer_list<View> fields,
                              std::intptr_t socket) {
  return host_writer->send(type, fields, socket);
}

Result<os::OwnedSocket> take_socket() {
  return host_writer->doorbell().take_socket();
}

bool sending_holds_spare_memory() {
  return host_writer->holds_spare_pages();
}

void release_spare_sending_memory() {
  host_writer->release_spare_pages();
}

} // namespace bulkhead::helper
