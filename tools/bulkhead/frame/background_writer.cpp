#include "background_writer.hpp"

#include <cerrno>
#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>
#include <utility>

#include "system/console.hpp"

namespace bulkhead::cli {
namespace {

constexpr std::size_t most_queued_bytes = std::size_t{1} << 20U;
constexpr std::size_t queued_bytes_for_any_source = most_queued_bytes / 4;
constexpr std::chrono::milliseconds longest_wait_for_a_write(20);

} // namespace

struct BackgroundWriter::State {
  State(std::FILE* to, Options given) : stream(to), options(std::move(given)) {}

  [[nodiscard]] bool idle() const { return queued.empty() && !writing; }

  void run() {
    os::leave_signals_to_listener();
    std::unique_lock lock(mutex);
    while (true) {
      has_work.wait(lock, [this] { return !queued.empty() || abandoned; });
      if (queued.empty()) {
        return;
      }
      const std::string text = std::exchange(queued, {});
      queued_by_source.clear();
      const std::size_t gap = std::exchange(dropped, 0);
      writing = true;
      lock.unlock();
      put(text, gap);
      lock.lock();
      writing = false;
      if (queued.empty()) {
        lagging = false;
        caught_up.notify_all();
      }
    }
  }

  void put(const std::string& text, std::size_t gap) const try {
    if (!os::write_unbuffered(stream, text) && options.failed) {
      options.failed(errno);
    }
    if (gap != 0 && options.describe_gap) {
      os::write_unbuffered(stream, options.describe_gap(gap));
    }
  } catch (const std::exception&) {
    // Memory is short, and there is nowhere to say so.
  }

  std::FILE* const stream;
  const Options options;

  std::mutex mutex; // guards all below
  std::condition_variable has_work;
  std::condition_variable caught_up;
  std::string queued;
  std::map<std::string, std::size_t> queued_by_source;
  std::size_t dropped = 0; // since `queued` was last taken
  bool writing = false;
  bool lagging = false;
  bool abandoned = false;
};

BackgroundWriter::BackgroundWriter(std::FILE* stream, Options options)
    : state_(std::make_shared<State>(stream, std::move(options))) {
  std::thread([state = state_] { state->run(); }).detach();
}

BackgroundWriter::~BackgroundWriter() {
  const std::lock_guard lock(state_->mutex);
  state_->abandoned = true;
  state_->has_work.notify_one();
}

void BackgroundWriter::write(std::string_view text, std::string_view source) const {
  State& state = *state_;
  std::unique_lock lock(state.mutex);
  std::size_t& own = state.queued_by_source[std::string(source)];
  if (state.queued.size() >= most_queued_bytes && own >= queued_bytes_for_any_source) {
    ++state.dropped;
    return;
  }
  state.queued += text;
  own += text.size();
  state.has_work.notify_one();
  if (!state.lagging) {
    state.lagging =
        !state.caught_up.wait_for(lock, longest_wait_for_a_write, [&] { return state.idle(); });
  }
}

bool BackgroundWriter::flush(std::chrono::milliseconds patience) const {
  std::unique_lock lock(state_->mutex);
  return state_->caught_up.wait_for(lock, patience, [this] { return state_->idle(); });
}

} // namespace bulkhead::cli
