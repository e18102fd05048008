// What the `bulkhead` command needs of its terminal. The library uses none of it.
#pragma once

#include <cstdint>
#include <cstdio>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace bulkhead::os {

// Prepares the standard streams, and gives the program's arguments as WTF-8, without its name.
std::vector<std::string> begin_console(int count, char** arguments);

bool is_terminal(std::FILE* stream);

// Writes WTF-8, and flushes. False, with errno, if the stream does not take it.
bool write_text(std::FILE* stream, std::string_view text);

// The same past the C library, so that a write that never returns holds none of its locks. It
// raises no SIGPIPE.
bool write_unbuffered(std::FILE* stream, std::string_view text);

// Takes stdin and stdout for the caller alone. All other code in the process, and its children,
// then read nothing and write to stderr. Either is null if it is not open.
struct OwnStreams {
  std::FILE* input;
  std::FILE* output;
};
OwnStreams take_standard_streams();

// Waits for some bytes, past the C library. Gives none at the end of the stream, or after a
// failure.
std::string read_unbuffered(std::FILE* stream);

// That errno for a person, with the limit that caused it, if one did.
std::string describe_write_failure(int code);

// What BH_CHILD_NATIVE takes for a descriptor of the C runtime. Nothing if that is not open.
std::optional<std::uint64_t> native_descriptor(unsigned number);

enum class Signal { interrupt, terminate, reload };

// While it exists, calls `receive` on a thread of its own. There can be one at a time.
class SignalListener {
public:
  // Gets a function that says which library took which signal. That function may wait for a
  // library that is being loaded, so do not call it on the listener's thread.
  using Taken = std::function<void(std::function<std::string()> describe)>;

  // With `taken`, it calls `reclaim` four times a second.
  explicit SignalListener(std::function<void(Signal)> receive, Taken taken = {});
  ~SignalListener();

  // Installs again each handler that other code has replaced. The first time for each signal,
  // `taken` is told. [any thread]
  void reclaim();

private:
  struct State;
  std::unique_ptr<State> state_;
};

// The calling thread, and those that it starts, no longer run any handler for these signals.
void leave_signals_to_listener();

} // namespace bulkhead::os
