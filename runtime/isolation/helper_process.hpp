// A helper, as the host sees it: a process, a channel of frames, and lines of output.
#pragma once

#include "isolation/call_board.hpp"
#include "isolation/helper_output.hpp"
#include "isolation/ring_inbox.hpp"
#include "os/process.hpp"
#include "supervisor/placement/isolator.hpp"

namespace bulkhead {

struct HelperOptions {
  std::string program;    // empty to look for it
  std::string own_binary; // the library or program that holds the runtime
  std::string python;     // the interpreter for plugins in Python; empty for the default
  Quota& quota;           // what a helper's descriptors in this process are charged to
  Party& host;            // it asks for the credentials in an entry's `env`
  mutable FrameNames frame_names{};
};

// Where a helper's process comes from.
struct HelperOrigin {
  // Unless it is null, the helper loads this in place of the plugin's file.
  std::shared_ptr<const KeptCode> code{};

  // For a pool's template: how many instances it may fork at once.
  std::uint32_t forks = 0;

  // For one of those: it takes the place of spawning.
  std::function<Result<os::Spawned>()> fork{};
};

// The one that runs a plugin in Python whose entry has these settings.
std::string interpreter_for(const HelperOptions& options, const PluginSettings& settings);

// The host's own code, and all that it runs in order to start a helper.
ProtectedPlaces::OwnCode code_behind_helpers(const HelperOptions& options, bool runs_python);

class HelperProcess final : FrameSink, Pinned {
public:
  // None of these may destroy it.
  class Listener {
  public:
    virtual void received(const Frame& frame) = 0; // may throw, as Frame does
    virtual void connected() = 0;                  // its process is there
    virtual void broke_protocol(std::string_view how) = 0;
    virtual void noted(const WardenNote& note) = 0;

    // More than 256 KiB wait to be written to the channel, or no longer do.
    virtual void congested(bool is) = 0;

    // The last call: it has ended, or could not be started.
    virtual void ended(Result<bh_exit> ending) = 0;

  protected:
    ~Listener() = default;
  };

  // Its output is logged under the plugin's id.
  HelperProcess(const HelperOptions& options, Plugin& plugin, Listener& listener,
                HelperOrigin origin);

  // Null while it is not connected.
  [[nodiscard]] CallBoard* board() const;

  [[nodiscard]] bool is_running() const { return process_ != nullptr; }

  // It never blocks. What is sent before the helper runs waits for it. Gives the size of the frame.
  // Throws if a file that it lends cannot be passed, and has then sent nothing.
  std::size_t send(MessageType type, std::initializer_list<View> fields);

  // The helper gets a copy of the socket, by helper::take_socket. If this fails, as it does before
  // the helper runs, nothing has been sent.
  Result<void> send_with_socket(MessageType type, std::initializer_list<View> fields,
                                std::intptr_t socket);

  // Lets the helper send this many sockets, up to os::most_passed_sockets. Any more break the
  // protocol. It replaces an earlier count, and closes the sockets that were not taken. The caller
  // charges them to a quota.
  void expect_sockets(std::size_t count);

  // While a frame from helper::send_with_socket is being received: its socket. It fails with
  // BH_ERROR_CORRUPT if the helper has broken the protocol.
  Result<os::OwnedSocket> take_socket();

  // Whether bytes have come since this was last asked, and all were parts of one unfinished frame.
  bool is_inside_long_frame();

  // Whether it has run the plugin's code since this was last asked, runs it now, or has not read
  // all that it was sent.
  bool has_been_busy();

  // The calls that were running, as in blame.hpp: now, or when it was terminated or had ended.
  [[nodiscard]] std::vector<std::uint64_t> running_calls() const;

  // It prints the frames of the thread that runs this call, or else of its loop, and exits. If it
  // does not, it is terminated. Gives whether any of the plugin's code is running there.
  bool end_with_backtrace(std::uint64_t call);

  // Whether it has ended by itself, so that all it had sent has been received.
  [[nodiscard]] bool has_said_all() const { return has_said_all_; }

  // Ends it and all its children at once, or keeps it from being started. Nothing more is received.
  void terminate();

  // Hands the listener what the warden has written so far. A denial comes that way, and so could be
  // overtaken by the failure that it causes.
  void fetch_notes();

  // Also while a frame is being received: logs what it had printed before it sent that.
  void log_waiting_output();

  [[nodiscard]] const HelperOutput& output() const { return output_; }

private:
  // The shared memory, and this side's ends of its two rings.
  struct Connection {
    Connection(std::unique_ptr<os::Doorbell> opened, HelperProcess& helper);

    std::unique_ptr<os::Doorbell> doorbell;
    RingWriter writer;
    RingInbox inbox;
  };

  void begin_frame(std::size_t size) override;
  void pass_files(const FilesInValue& files) override;
  void write(std::string_view bytes) override;
  void disconnect();
  std::size_t write_to_ring(std::string_view bytes);
  void take_turn();
  void release_spare_memory();
  void spawn();
  void kill_deadline_passed();
  void spawned(Result<os::Spawned> made);
  void exited(const bh_exit& ending);
  void receive_all();
  std::size_t receive();
  void flush();
  bool read_output();
  bool fetch_output();

  const HelperOptions& options_;
  Plugin& plugin_;
  Listener& listener_;
  HelperOrigin origin_;
  SlotRequest request_;
  bool awaits_slots_ = true;
  Slots slots_;

  // Reading what the helper sends takes turns with the plugins. It has a queue of its own, since
  // the plugin's may be paused until the helper has answered.
  RunQueue queue_;
  FunctionTask channel_turn_;
  FunctionTask output_turn_;
  FunctionTask output_ready_{[this] { queue_.push(output_turn_); }};

  std::unique_ptr<os::Process> process_;
  std::optional<Connection> connection_;
  std::unique_ptr<os::Channel> pipe_;
  HelperOutput output_{plugin_};
  Timer kill_deadline_;
  Timer backtrace_deadline_{plugin_.loop().timers(), [this] { terminate(); }};
  Timer spare_memory_{plugin_.loop().timers(), [this] { release_spare_memory(); }};
  std::optional<Error> cannot_connect_;

  FrameReader reader_;
  std::string unsent_; // what the ring had no room for
  std::size_t sent_ = 0;
  bool received_bytes_ = false;
  bool received_frames_ = false;
  bool congested_ = false;
  bool terminating_ = false;
  bool has_said_all_ = false;
  std::uint64_t callbacks_seen_ = 0;
  std::vector<std::uint64_t> last_running_calls_;
};

} // namespace bulkhead
