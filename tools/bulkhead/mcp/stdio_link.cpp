#include "stdio_link.hpp"

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

namespace bulkhead::cli {
namespace {

constexpr std::size_t most_unwritten_bytes = std::size_t{16} << 20U;
constexpr std::chrono::seconds longest_last_write{5};

} // namespace

struct StdioLink::Shared : std::enable_shared_from_this<Shared> {
  Shared(bh::Context context, Received receiver) : poster(context), received(std::move(receiver)) {}

  // One piece at a time is on its way to the loop.
  void deliver(std::string bytes) {
    std::unique_lock lock(mutex);
    is_delivering = true;
    const bh::Result<> posted = poster.post([self = shared_from_this(), bytes = std::move(bytes)] {
      if (self->received) {
        self->received(bytes);
      }
      const std::lock_guard guard(self->mutex);
      self->is_delivering = false;
      self->changed.notify_all();
    });
    changed.wait(lock,
                 [&] { return !posted || (!is_delivering && unwritten < most_unwritten_bytes); });
  }

  void read_all(std::FILE* input) {
    for (bool has_ended = false; !has_ended;) {
      std::string bytes = os::read_unbuffered(input);
      has_ended = bytes.empty();
      deliver(std::move(bytes));
    }
  }

  void write_all(std::FILE* output) {
    std::unique_lock lock(mutex);
    for (;;) {
      changed.wait(lock, [&] { return !waiting.empty(); });
      const std::string text = std::exchange(waiting, {});
      lock.unlock();
      if (!os::write_unbuffered(output, text)) {
        static_cast<void>(poster.post([self = shared_from_this()] {
          if (self->received) {
            self->received({});
          }
        }));
      }
      lock.lock();
      unwritten -= text.size();
      changed.notify_all();
    }
  }

  const bh::Poster poster;
  Received received; // [loop thread]
  std::mutex mutex;
  std::condition_variable changed;
  std::string waiting;
  std::size_t unwritten = 0;
  bool is_delivering = false;
};

StdioLink::StdioLink(bh::Context context, os::OwnStreams streams, Received received)
    : shared_(std::make_shared<Shared>(context, std::move(received))) {
  std::thread([shared = shared_, streams] {
    os::leave_signals_to_listener();
    shared->read_all(streams.input);
  }).detach();
  std::thread([shared = shared_, streams] {
    os::leave_signals_to_listener();
    shared->write_all(streams.output);
  }).detach();
}

StdioLink::~StdioLink() {
  shared_->received = nullptr;
  std::unique_lock lock(shared_->mutex);
  shared_->changed.wait_for(lock, longest_last_write, [&] { return shared_->unwritten == 0; });
}

void StdioLink::send(std::string line) {
  line += '\n';
  const std::lock_guard lock(shared_->mutex);
  shared_->waiting += line;
  shared_->unwritten += line.size();
  shared_->changed.notify_all();
}

bool StdioLink::is_behind() const {
  const std::lock_guard lock(shared_->mutex);
  return shared_->unwritten >= most_unwritten_bytes;
}

} // namespace bulkhead::cli
