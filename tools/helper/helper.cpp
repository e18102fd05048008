#include "helper.hpp"

#include <cstdio>
#include <cstdlib>

#include "call_tracker.hpp"
#include "channel_link.hpp"
#include "config/keys.hpp"
#include "extensions.hpp"
#include "fork_server.hpp"
#include "hosted_plugin.hpp"
#include "isolation/frame_files.hpp"
#include "isolation/ring_inbox.hpp"
#include "mcp/program_plugin.hpp"
#include "os/code_copy.hpp"
#include "os/helper.hpp"
#include "remote_locks.hpp"
#include "sandbox.hpp"
#include "send.hpp"

namespace bulkhead::helper {
namespace {

const void* BH_CALL helper_extension(const bh_context* context, const char* id) {
  if (abi::any_null(context, id)) {
    return nullptr;
  }
  return std::string_view(id) == BH_EXT_LOCK ? &remote_lock_extension
                                             : abi::find_extension(Compartment::of(context), id);
}

// The plugin that speaks MCP becomes the entry's code.
void stand_for_program(PluginConfig& entry, std::string_view directory, Runtime& runtime) {
  Value command = bh::list();
  for (const std::string& word : entry.settings.program->command) {
    const std::vector<std::string> filled = with_home({word}, runtime.shared().home);
    command.push(filled.empty() ? word : filled.front());
  }
  entry.settings.use = entry.id;
  entry.settings.config = bh::map({{"command", std::move(command)},
                                   {"directory", directory},
                                   {"stop_timeout_ms", entry.policy.stop_timeout_ms}});
  runtime.catalog().add(mcp::program_plugin(entry.id), true).check();
}

class Helper {
public:
  Helper(os::Doorbell& doorbell, ScriptLoader load_script, const std::string& code_copy)
      : doorbell_(&doorbell), tracker_(CallBoard::in(doorbell.memory())) {
    reader_.believe_sizes();
    RuntimeOptions options;

    options.flags = BH_HOST_NO_STORED_REPORT;
    options.table = abi::context_table();
    options.table.extension = helper_extension;
    guard_topics(options.table);
    options.host_link = &link_;

    options.log = [](bh_log_level level, const char*, const char* message) {
      send(MessageType::log, {number_field(level),
                              text_field(std::string_view(message).substr(0, BH_VALUE_MAX_SIZE))});
    };
    Runtime& runtime = runtime_.emplace(std::move(options));
    runtime.open().check();
    runtime.shared().audit.end();
    runtime.catalog().load_script = load_script;
    runtime.catalog().code_copy = code_copy;
    Loop& loop = runtime.shared().loop;
    reading_.reset(new RunQueue(loop.make_queue(no_sender))); // NOLINT(*-make-unique): it is pinned
    listen();
    spare_memory_.emplace(loop.timers(), [this] {
      reader_.release_spare_memory();
      release_spare_sending_memory();
    });
  }

  void serve() {
    while (plugin_ ? !plugin_->finished() : !is_called_off_) {
      runtime_->shared().loop.step(BH_FOREVER);
      if (std::exchange(is_to_be_template_, false) && !serve_as_template()) {
        return;
      }
    }
  }

private:
  void listen() {
    inbox_.emplace(runtime_->shared().loop, *doorbell_, SharedRings::to_helper(doorbell_->memory()),
                   *reading_, readable_);
  }

  // Gives whether this process is to go on with its loop: as an instance, or since it cannot fork.
  bool serve_as_template() {
    const std::uint32_t descriptors = runtime_->shared().system.census().count();
    Result<std::unique_ptr<os::Forker>> forker =
        plugin_->has_library_opened_descriptors()
            ? Error{BH_ERROR_UNSUPPORTED, "loading its library has opened a file or a socket"}
            : os::Forker::create(*own_sandbox());
    send(MessageType::is_template, {forker ? Value() : error_field(forker.error())});
    if (!forker) {
      return true;
    }
    // An instance must share no kernel object of the loop's.
    Loop& loop = runtime_->shared().loop;
    const RingReader position = inbox_->position();
    inbox_.reset();
    readable_.unlink();
    doorbell_->stop_listening();
    loop.close();
    os::release_free_memory();
    if (serve_forks(**forker, *doorbell_, position, reader_, [this](const Frame& frame) {
          plugin_->receive(frame);
        }) == ForkServerEnd::dismissed) {
      return false;
    }
    forker->reset();
    reader_.forget_all();
    doorbell_ = &connect_to_host();
    tracker_.continue_after_fork(CallBoard::in(doorbell_->memory()));
    plugin_->continue_after_fork(descriptors);
    loop.reopen().check();
    listen();
    send_quietly(MessageType::hello,
                 {text_field(BULKHEAD_VERSION), number_field(os::process_id())});
    return true;
  }

  void read() {
    if (inbox_->is_closed()) {
      throw bh::Exception(BH_ERROR_UNAVAILABLE, "the host has gone");
    }
    inbox_->read_into(reader_);
    if (!spare_memory_->running() &&
        (reader_.holds_spare_memory() || sending_holds_spare_memory())) {
      spare_memory_->start(spare_memory_kept_ms);
    }
    while (const std::optional<Frame> frame = reader_.next()) {
      const auto files = attach_files(reader_, *doorbell_, FilesFrom::host);
      if (frame->type() == MessageType::become_template) {
        is_to_be_template_ = true;
      } else if (plugin_) {
        plugin_->receive(*frame);
      } else if (frame->type() == MessageType::load) {
        load(*frame, runtime_.value());
      } else if (frame->type() == MessageType::end) {
        is_called_off_ = true;
      }
    }
  }

  void load(const Frame& frame, Runtime& runtime) {
    runtime.shared().home = frame.text(0);
    runtime.shared().log.set_level(frame.small(1));
    runtime.shared().host_extensions.load_in_helper(frame.value(3));
    PluginConfig config;
    entry_keys().read({frame.value(2), nullptr, {}}, {}, config);
    for (const auto& [name, value] : frame.value(4).members()) {
      os::set_variable(std::string(View(name).string()), std::string(View(value).string()));
    }
    if (config.settings.program) {
      stand_for_program(config, frame.text(5), runtime);
    } else if (config.settings.path.empty()) {
      abi::add_bundled_plugins(runtime.catalog());
    }
    if (const std::string& copy = runtime.catalog().code_copy; !copy.empty()) {
      os::prepare_load_of_copy(copy, config.settings.path);
    }
    if (config.settings.sandbox) {
      set_granted_topics(*config.settings.sandbox);
    }

    plugin_.emplace(runtime.plugin_parts(), runtime.catalog(), link_, tracker_, std::move(config));
    adapt_loaded_code();
    os::release_free_memory();
  }

  os::Doorbell* doorbell_;
  CallTracker tracker_;
  ChannelLink link_;
  FrameReader reader_;
  std::optional<Runtime> runtime_;
  FunctionTask readable_{[this] { read(); }};
  std::unique_ptr<RunQueue> reading_;
  std::optional<RingInbox> inbox_;
  std::optional<Timer> spare_memory_;
  std::optional<HostedPlugin> plugin_;
  bool is_to_be_template_ = false;
  bool is_called_off_ = false; // before its host has approved of the sandbox
};

} // namespace
} // namespace bulkhead::helper

// Nothing is torn down: the instance has been destroyed, and the rest ends with the process.
void bh_helper_main(int count, char** arguments, bulkhead::ScriptLoader load_script) {
  using namespace bulkhead;
  try {
    // The first two are this program and the plugin's id.
    HelperLaunch launch =
        HelperLaunch::from_arguments(std::span(arguments, count).subspan(std::min(count, 2)));
    const std::string code_copy = launch.code_copy.empty() ? "" : launch.code_copy.front();
    if (!code_copy.empty()) {
      for (std::string& library : os::libraries_of_copy(code_copy, launch.code_copy.back())) {
        launch.libraries.push_back(std::move(library));
      }
    }
    os::become_helper(launch.limits, launch.sandboxed ? helper::prepare_sandbox(launch) : nullptr)
        .check();
    os::Doorbell& doorbell = helper::connect_to_host();
    helper::send(MessageType::hello,
                 {text_field(BULKHEAD_VERSION), number_field(os::process_id())});
    if (!launch.sandboxed || helper::enter_sandbox(launch)) {
      (new helper::Helper(doorbell, load_script, code_copy))->serve();
    }
  } catch (...) {
    std::fprintf(stderr, "bulkhead-helper: %s\n", bh::current_error().reason.c_str());
    std::_Exit(2);
  }
  std::fflush(nullptr);
  std::_Exit(0);
}
