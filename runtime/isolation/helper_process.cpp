#include "isolation/helper_process.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "isolation/blame.hpp"
#include "isolation/frame_files.hpp"
#include "isolation/helper_environment.hpp"
#include "isolation/helper_launch.hpp"
#include "os/file.hpp"
#include "os/helper.hpp"
#include "os/library.hpp"
#include "os/location.hpp"
#include "text/words.hpp"

namespace bulkhead {
namespace {

constexpr std::size_t congested_bytes = std::size_t{256} * 1024;

// The send window keeps the backlog far below this, unless the helper lies about what it has read.
constexpr std::size_t hopeless_bytes = std::size_t{8} * BH_VALUE_MAX_SIZE;
constexpr std::uint32_t kill_deadline_ms = 1000;
constexpr std::uint32_t backtrace_deadline_ms = 500;

// Reading after its end is bounded too: a process that escaped may hold the pipe, and write on.
constexpr int last_reads = 256;

// As much as a pipe holds.
constexpr int reads_for_notes = 16;
constexpr std::size_t most_unlogged_bytes = std::size_t{64} * 1024;

// Never in a directory above, which for a program in /tmp/x would be anyone's.
Result<std::string> find_helper(const HelperOptions& options) {
  if (!options.program.empty()) {
    return options.program;
  }
  std::vector<std::string> tried;
  for (const std::string& binary : {options.own_binary, os::program_path()}) {
    for (const char* const folder : {"/bulkhead/", "/"}) {
      const std::string path = os::parent_directory(binary) + folder + os::helper_name;
      if (!binary.empty() && os::stat_path({nullptr, path.c_str()})) {
        return path;
      }
      if (std::ranges::count(tried, path) == 0) {
        tried.push_back(path);
      }
    }
  }
  return Error{BH_ERROR_NOT_FOUND, "the helper program is at none of " + join_names(tried),
               "install it there, or give its path as the host's option `helper`"};
}

std::string interpreter_of(const std::string& python) {
  const char* const named = std::getenv("BULKHEAD_PYTHON");
  const char* const usual = named != nullptr && *named != '\0' ? named : "python3";
  return python.empty() ? usual : python;
}

// The archive lies beside the helper program, and takes its place among the arguments.
Result<void> run_by_python(std::vector<std::string>& arguments, const std::string& python,
                           bool is_sandboxed) {
  if (os::library_suffix != ".so") {
    return Error{BH_ERROR_UNSUPPORTED, "plugins in Python do not run on Windows", "use Linux"};
  }
  std::string& program = arguments.front();
  program = os::parent_directory(program) + "/bulkhead-helper.pyz";
  if (!os::stat_path({nullptr, program.c_str()})) {
    return Error{BH_ERROR_NOT_FOUND, "a plugin in Python needs " + program + ", which is missing",
                 "install it and bulkhead-helper.so beside bulkhead-helper"};
  }
  if (is_sandboxed) {
    arguments.insert(arguments.begin(), "-S"); // no .pth file runs before the sandbox is there
  }
  arguments.insert(arguments.begin(), python);
  return {};
}

} // namespace

std::string interpreter_for(const HelperOptions& options, const PluginSettings& settings) {
  return settings.python.empty() ? interpreter_of(options.python) : settings.python;
}

ProtectedPlaces::OwnCode code_behind_helpers(const HelperOptions& options, bool runs_python) {
  ProtectedPlaces::OwnCode code{{options.own_binary, os::program_path()}, {}};
  if (const Result<std::string> helper = find_helper(options)) {
    code.files.push_back(*helper);
  }
  if (runs_python || !options.python.empty()) {
    code.python = interpreter_of(options.python);
  }
  return code;
}

HelperProcess::HelperProcess(const HelperOptions& options, Plugin& plugin, Listener& listener,
                             HelperOrigin origin)
    : options_(options), plugin_(plugin), listener_(listener), origin_(std::move(origin)),
      request_(options.quota), queue_(plugin.loop().make_queue(plugin.number())),
      channel_turn_([this] { take_turn(); }), output_turn_([this] { read_output(); }),
      kill_deadline_(plugin.loop().timers(), [this] { kill_deadline_passed(); }) {
  request_.ask(SlotKind::process, descriptors_per_helper, 1000, [this](Result<Slots> slots) {
    awaits_slots_ = false;
    if (!slots) {
      return listener_.ended(Error{BH_ERROR_QUOTA, "the budget has no 3 descriptors for a helper",
                                   plugin_.shared().budget.terms.remedy(), true});
    }
    slots_ = std::move(*slots);
    spawn();
  });
}

HelperProcess::Connection::Connection(std::unique_ptr<os::Doorbell> opened, HelperProcess& helper)
    : doorbell(std::move(opened)), writer(SharedRings::to_helper(doorbell->memory())),
      inbox(helper.plugin_.loop(), *doorbell, SharedRings::to_host(doorbell->memory()),
            helper.queue_, helper.channel_turn_) {}

void HelperProcess::spawn() {
  if (origin_.fork) {
    return spawned(origin_.fork());
  }
  const Result<std::string> program = find_helper(options_);
  const Result<os::Spawner*> spawner =
      program ? plugin_.shared().system.spawner() : program.error();
  if (!spawner) {
    return spawned(spawner.error());
  }
  os::Command command;
  command.descriptors = {
      {0},
      {1, BH_CHILD_OUTPUT_PIPE},
      {2, BH_CHILD_SAME_AS, 1},
      {.number = os::helper_channel, .kind = BH_CHILD_CHANNEL, .overlapped = true}};
  HelperLaunch launch = HelperLaunch::of(plugin_);
  launch.limits.forks = origin_.forks;
  if (const auto& code = origin_.code) {
    launch.code_copy = {code->copy->lend_to(command), code->path};
  }
  command.arguments = launch.arguments();
  command.arguments.insert(command.arguments.begin(), {*program, plugin_.id()}); // an id for `ps`
  if (plugin_.settings().is_python()) {
    if (const Result<void> changed = run_by_python(
            command.arguments, interpreter_for(options_, plugin_.settings()), launch.sandboxed);
        !changed) {
      return spawned(changed.error());
    }
  }
  command.environment = helper_environment(plugin_.settings());
  if (origin_.forks != 0) {
    command.environment.emplace_back(
        "LD_BIND_NOW=1"); // or each instance would look its symbols up anew
  }
  (*spawner)->spawn(std::move(command),
                    [this](Result<os::Spawned> made) { spawned(std::move(made)); });
}

void HelperProcess::spawned(Result<os::Spawned> made) {
  origin_ = {};
  if (!made) {
    slots_ = {};
    Error error = made.error();
    if (plugin_.settings().is_python() && error.reason.starts_with("cannot run ")) {
      error.fix = plugin_.settings().python.empty()
                      ? "install Python 3.10 or later, or name its interpreter in BULKHEAD_PYTHON"
                      : "make that environment, or correct its `python`";
    }
    return listener_.ended(std::move(error));
  }
  process_ = std::move(made->process);
  pipe_ = std::move(made->streams[0]);
  process_->await_end([this](const bh_exit& ending) { exited(ending); });
  pipe_->await(true, false, output_ready_);
  if (terminating_) {
    return terminate();
  }
  auto doorbell =
      os::Doorbell::offer(std::move(made->streams[1]), process_->id(), SharedRings::size);
  if (!doorbell) {
    cannot_connect_ = doorbell.error();
    return terminate();
  }
  connection_.emplace(std::move(*doorbell), *this);
  flush();
  listener_.connected();
}

CallBoard* HelperProcess::board() const {
  return connection_ ? &CallBoard::in(connection_->doorbell->memory()) : nullptr;
}

std::vector<std::uint64_t> HelperProcess::running_calls() const {
  return connection_ ? bulkhead::running_calls(*board()) : last_running_calls_;
}

void HelperProcess::disconnect() {
  terminating_ = true;
  backtrace_deadline_.stop();
  try {
    last_running_calls_ = running_calls();
  } catch (const std::bad_alloc&) {
    last_running_calls_.clear();
  }
  connection_.reset();
}

bool HelperProcess::has_been_busy() {
  const CallBoard* const now = board();
  if (now == nullptr) {
    return true;
  }
  const std::uint64_t callbacks = now->callbacks;
  return std::exchange(callbacks_seen_, callbacks) != callbacks ||
         now->on_loop != CallBoard::nothing || now->running_jobs != 0 ||
         connection_->writer.unread() != 0 || connection_->writer.state().reader_sleeps == 0;
}

bool HelperProcess::end_with_backtrace(std::uint64_t call) {
  CallBoard* const now = board();
  if (now == nullptr) {
    terminate();
    return false;
  }
  const bool runs =
      now->on_loop != CallBoard::nothing || std::ranges::count(running_calls(), call) != 0;
  now->to_examine = call;
  backtrace_deadline_.start(backtrace_deadline_ms);
  process_->interrupt_for_backtrace();
  return runs;
}

void HelperProcess::exited(const bh_exit& ending) {
  receive_all();
  for (int reads = 0; reads < last_reads && read_output(); ++reads) {
  }
  output_.finish();
  kill_deadline_.stop();
  has_said_all_ = !terminating_;
  disconnect();
  pipe_.reset();
  process_.reset();
  slots_ = {};
  listener_.ended(cannot_connect_ ? Result<bh_exit>(*cannot_connect_) : ending);
}

void HelperProcess::terminate() {
  disconnect();
  if (std::exchange(awaits_slots_, false)) {
    request_.withdraw();
    origin_ = {};
    kill_deadline_.start(0);
  } else if (process_ && !kill_deadline_.running()) {
    process_->signal(BH_SIGNAL_TERMINATE);
    kill_deadline_.start(kill_deadline_ms);
  }
}

void HelperProcess::kill_deadline_passed() {
  if (process_) {
    return process_->signal(BH_SIGNAL_KILL);
  }
  listener_.ended(Error{BH_ERROR_CANCELLED, "its helper was not started"});
}

std::size_t HelperProcess::send(MessageType type, std::initializer_list<View> fields) {
  if (terminating_) {
    return 0;
  }
  const std::size_t size = write_frame(*this, type, fields);
  if (connection_) {
    connection_->inbox.expect_answer();
  }
  if (!unsent_.empty()) {
    flush();
  }
  return size;
}

// Half a frame would garble all that follow, so any lack of memory must show before the first byte.
void HelperProcess::begin_frame(std::size_t size) {
  const auto fits = [&](std::uint64_t unread) {
    return unread <= ring_capacity && size <= ring_capacity - unread;
  };
  const bool goes_to_ring =
      connection_ && unsent_.empty() &&
      (fits(connection_->writer.unread_at_most()) || fits(connection_->writer.unread()));
  if (!goes_to_ring && unsent_.capacity() - unsent_.size() < size) {
    unsent_.reserve(unsent_.size() + std::max(size, unsent_.size() / 2));
  }
}

void HelperProcess::pass_files(const FilesInValue& files) {
  if (!connection_) {
    throw bh::Exception(BH_ERROR_UNAVAILABLE, "cannot pass a file: the helper is not running");
  }
  for (const bh_lent_file* const file : files) {
    if (const LentFile* const own = LentFile::of(*file);
        own != nullptr && own->may_be_nameless() && plugin_.settings().sandbox) {
      os::guard_against_reopening(own->file(), own->access).check();
    }
  }
  send_files(*connection_->doorbell, files);
}

void HelperProcess::write(std::string_view bytes) {
  bytes.remove_prefix(unsent_.empty() ? write_to_ring(bytes) : 0);
  if (!bytes.empty()) {
    unsent_ += bytes;
  }
}

// Gives how many bytes it had room for. A helper that reads fast cannot keep the loop here.
std::size_t HelperProcess::write_to_ring(std::string_view bytes) {
  std::size_t total = 0;
  while (connection_ && total < std::min(bytes.size(), ring_capacity)) {
    const std::size_t count = connection_->writer.write(bytes.substr(total));
    if (count == 0) {
      break;
    }
    total += count;
    if (take_flag(connection_->writer.state().reader_sleeps)) {
      connection_->doorbell->ring();
    }
  }
  return total;
}

Result<void> HelperProcess::send_with_socket(MessageType type, std::initializer_list<View> fields,
                                             std::intptr_t socket) {
  if (!connection_) {
    return Error{BH_ERROR_UNAVAILABLE, "cannot pass a socket: the helper is not running"};
  }
  Result<void> passed = connection_->doorbell->send_socket(socket);
  if (passed) {
    send(type, fields);
  }
  return passed;
}

void HelperProcess::expect_sockets(std::size_t count) {
  if (connection_) {
    connection_->doorbell->expect_sockets(count);
  }
}

Result<os::OwnedSocket> HelperProcess::take_socket() {
  if (!connection_) {
    return Error{BH_ERROR_UNAVAILABLE, "cannot take a socket: the helper is not running"};
  }
  return connection_->doorbell->take_socket();
}

bool HelperProcess::is_inside_long_frame() {
  const bool whole_frames = std::exchange(received_frames_, false);
  return std::exchange(received_bytes_, false) && !whole_frames;
}

void HelperProcess::take_turn() {
  receive();
  flush();
  if (connection_ && !spare_memory_.running() &&
      (connection_->writer.holds_spare_pages() || reader_.holds_spare_memory())) {
    spare_memory_.start(spare_memory_kept_ms);
  }
}

void HelperProcess::release_spare_memory() {
  reader_.release_spare_memory();
  if (connection_) {
    if (const std::span<char> pages = connection_->writer.take_spare_pages(); !pages.empty()) {
      connection_->doorbell->discard(pages);
    }
  }
}

void HelperProcess::flush() {
  if (connection_ && !unsent_.empty()) {
    // First, so that the helper rings for any room that it makes from now on.
    connection_->writer.state().writer_waits.store(1);
    // If it has closed its end, its exit will tell why.
    sent_ = connection_->inbox.is_closed()
                ? unsent_.size()
                : sent_ + write_to_ring(std::string_view(unsent_).substr(sent_));
    if (sent_ > unsent_.size() / 2) {
      unsent_.erase(0, std::exchange(sent_, 0));
    }
    const std::uint64_t unread = connection_->writer.unread();
    if (unread > ring_capacity) {
      return listener_.broke_protocol(overwritten_rings);
    }
    if (unsent_.empty()) {
      unsent_.shrink_to_fit();
    } else if (unread < ring_capacity) {
      queue_.push(channel_turn_);
    }
  }
  const std::size_t backlog = unsent_.size() - sent_;
  if (std::exchange(congested_, backlog > congested_bytes) != (backlog > congested_bytes)) {
    listener_.congested(congested_);
  }
  if (backlog > hopeless_bytes && !terminating_) {
    listener_.broke_protocol("it does not read the answers that it asked for");
  }
}

// All that the ring held when this was called.
void HelperProcess::receive_all() {
  for (std::size_t total = 0, count = 1; count != 0 && total < ring_capacity; total += count) {
    count = receive();
  }
}

// How many bytes came.
std::size_t HelperProcess::receive() {
  std::size_t count = 0;
  try {
    count = connection_ ? connection_->inbox.read_into(reader_) : 0;
    received_bytes_ = received_bytes_ || count != 0;
    for (std::optional<Frame> frame; connection_ && (frame = reader_.next());) {
      received_frames_ = true;
      const auto files = attach_files(reader_, *connection_->doorbell, FilesFrom::helper);
      listener_.received(*frame);
    }
  } catch (...) {
    listener_.broke_protocol(bh::current_error().reason);
  }
  return count;
}

// Whether there was any.
bool HelperProcess::fetch_output() {
  std::array<char, 4096> buffer{};
  const auto count = pipe_ ? pipe_->read(buffer) : std::optional<std::size_t>(0);
  if (!count || *count == std::size_t{0}) {
    pipe_.reset();
    return false;
  }
  for (const WardenNote& note : output_.take({buffer.data(), count->value_or(0)})) {
    listener_.noted(note);
  }
  return count->has_value();
}

void HelperProcess::fetch_notes() {
  for (int reads = 0;
       reads < reads_for_notes && output_.unlogged_bytes() < most_unlogged_bytes && fetch_output();
       ++reads) {
    queue_.push(output_turn_);
  }
}

void HelperProcess::log_waiting_output() {
  fetch_notes();
  output_.log_lines();
}

bool HelperProcess::read_output() {
  const bool has_read = fetch_output();
  // What it sent before it printed this may conceal a secret that is in it.
  receive_all();
  output_.log_lines();
  return has_read;
}

} // namespace bulkhead
