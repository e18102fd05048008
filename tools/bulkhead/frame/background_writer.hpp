// Writes to stdout or stderr from a thread of its own, so that a reader who has stopped reading
// holds up nobody. Any thread may call any of it.
#pragma once

#include <chrono>
#include <cstdio>
#include <functional>
#include <memory>
#include <string>

namespace bulkhead::cli {

class BackgroundWriter {
public:
  struct Options {
    // Makes the line that stands for those that were dropped.
    std::function<std::string(std::size_t count)> describe_gap{};

    // Gets the errno of each write that fails, on the writer's thread.
    std::function<void(int code)> failed{};
  };

  BackgroundWriter(std::FILE* stream, Options options);
  BackgroundWriter(const BackgroundWriter&) = delete;
  BackgroundWriter& operator=(const BackgroundWriter&) = delete;

  // Does not wait. The thread writes what is left for as long as the process lives.
  ~BackgroundWriter();

  // While the stream keeps up, this returns when the text is written, so a crash loses no line.
  // After one wait of 20 ms in vain it only queues, until the stream has caught up. It drops the
  // text if 1 MiB waits already, and 256 KiB of that is from this source. So one source's flood
  // costs the others nothing.
  void write(std::string_view text, std::string_view source = {}) const;

  // Whether nothing was left to write within that time.
  [[nodiscard]] bool flush(std::chrono::milliseconds patience) const;

private:
  struct State;
  std::shared_ptr<State> state_;
};

} // namespace bulkhead::cli
