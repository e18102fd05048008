// What crosses between a host and a helper. Both are of one release, so this is no stored format.
//
// A frame is a mark, a size, and one value as value/binary.hpp has it: a list whose first item is a
// MessageType.
#pragma once

#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/pinned.hpp"
#include "base/result.hpp"
#include "value/binary.hpp"
#include "value/packed.hpp"

namespace bulkhead {

enum class MessageType : std::int64_t {
  // To the helper.
  load,  // home, log level, the entry of the config, the host's extensions, variables, directory
  start, //
  stop,  //
  end,   // destroy the instance, if there is one, and exit
  ping,  //
  event, // subscription, missed, topic, publisher, value, whether to confirm it

  sender, // the sender of the calls, answers and events that follow
  pause,  // sender, whether to pause or to go on

  log_level, // level

  // Both ways.
  mark,    // sender. The helper sends it back when it has worked off all before it from that sender
  call,    // id, service, method, arguments, timeout_ms, caller, flags
  answer,  // id, error or null, value
  abandon, // id

  // To the host.
  hello,     // release, process id
  sandboxed, // what is enforced, paths to read, paths to write, single files, places
  denied,    // what, the key that would grant it, the item
  loaded,    // manifest, the further files that it was made from
  described, // manifest, with another description
  started,   //
  failed,    // code, phase, error
  stopped,   //
  heartbeat, // the loop has turned; also the answer to a ping
  usage,     // in_use, peak, operations, jobs, memory; what is new of denials, CPU, loop, job time
  self_report, // details, error or null, loading
  log,         // level, message
  journal,     // level, code, message
  conceal,     // secret
  publish,     // topic, value
  subscribe,   // subscription, topic; without a topic it ends
  lock,        // id, operation, and its arguments
  unlock,      // lock

  // Both ways, for a call with items. Each begins with the id, and the side that it is for.
  item,           // id, side, value
  items_finished, // id, side
  credit,         // id, side, and the two numbers of an ItemCost

  // For an upgrade. `round` counts the host's requests.
  save,        // round. To the helper
  cancel_save, // to the helper: the upgrade is called off
  saved,       // round, error or null, state. To the host, after the listeners
  state,       // value. To the helper, before `start`
  listener,    // address, number, and to the host the round. It has a socket
  send_code,   // round, offset. To the helper
  code,        // round, error or null, the bytes of its plugin's file from there on. To the host

  events_taken, // subscription, how many in all. To the host

  // To the host, about the calls that it has sent.
  begun,     // id. Only from an instance of a pool
  job_stuck, // id. That call was abandoned long ago, and a job of it still runs

  // For a pool's template.
  become_template, // to it, once it has loaded
  is_template,     // null, or why it cannot fork
  fork,            // number. To it, with the instance's output and doorbell as lent files
  end_instance,    // number, whether to ask for its backtrace first. To it
  instance_ended,  // number, error or null, process id, exit status, signal
};

inline constexpr std::size_t largest_frame = largest_encoding;

// Takes a frame in parts, so that a large text goes straight to where it is wanted.
class FrameSink : public ByteSink {
public:
  virtual void begin_frame(std::size_t size) = 0;

  // After that and before its first byte, if it lends any. It may throw, and nothing is written.
  virtual void pass_files(const FilesInValue&) {}

protected:
  ~FrameSink() = default;
};

// The fields must be well formed. Gives the size of the frame.
std::size_t write_frame(FrameSink& sink, MessageType type, std::initializer_list<View> fields);
void append_frame(std::string& out, MessageType type, std::initializer_list<View> fields);

inline View text_field(std::string_view text) {
  return bh_sized_string(text.data(), text.size());
}
inline View number_field(std::uint64_t number) {
  return bh_integer(static_cast<std::int64_t>(number));
}
Value error_field(const Error& error);

// A decoded frame. Each reader throws BH_ERROR_CORRUPT if the field is not what it asks for.
class Frame {
public:
  explicit Frame(View list, const SharedBytes* buffer = nullptr) : list_(list), buffer_(buffer) {}

  // What its texts lie in.
  [[nodiscard]] const SharedBytes* buffer() const { return buffer_; }

  [[nodiscard]] MessageType type() const {
    return static_cast<MessageType>(list_.at(0).integer_or(-1));
  }
  [[nodiscard]] View value(std::size_t index) const { return list_.at(index + 1); }
  [[nodiscard]] std::uint64_t number(std::size_t index, std::uint64_t most = UINT64_MAX) const;
  [[nodiscard]] std::uint32_t small(std::size_t index, std::uint32_t most = UINT32_MAX) const {
    return static_cast<std::uint32_t>(number(index, most));
  }

  // It is followed by a NUL.
  [[nodiscard]] std::string_view text(std::size_t index) const;
  [[nodiscard]] std::optional<Error> error(std::size_t index) const;

  [[noreturn]] static void refuse(std::string_view why);

private:
  View list_;
  const SharedBytes* buffer_;
};

// Cuts a stream of bytes into frames. It trusts none of them.
class FrameReader {
public:
  // Room for the next bytes, and how many of them came.
  std::span<char> space();
  void filled(std::size_t count) { end_ += count; }

  // The next frame if it is whole, valid until the next call of either. Throws as Frame does.
  std::optional<Frame> next();

  // The lent files in that frame, as `decode_value` leaves them. See `attach_files`.
  [[nodiscard]] const std::vector<bh_value*>& files() const { return files_; }

  // For a helper, which may believe its host: a frame gets all its room at once, and is never
  // moved.
  void believe_sizes() { believes_sizes_ = true; }

  // For a reader that goes on with another stream.
  void forget_all() { begin_ = end_ = missing_ = 0; }

  // Room for a large frame is kept for the next, until it is released.
  [[nodiscard]] bool holds_spare_memory() const;
  void release_spare_memory();

private:
  void move_to_buffer_of(std::size_t least, std::size_t best);

  SharedBytes buffer_;
  SharedBytes spare_;       // the one before, which a value may still share
  std::size_t missing_ = 0; // of a frame whose header has come
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  std::vector<bh_value> values_;
  std::vector<bh_value*> files_;
  bool believes_sizes_ = false;
};

} // namespace bulkhead
