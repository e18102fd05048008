#include "isolation/isolated_module.hpp"

#include <fmt/format.h>

#include "config/keys.hpp"
#include "isolation/code_fetch.hpp"
#include "isolation/handover_relay.hpp"
#include "isolation/helper_process.hpp"
#include "isolation/lock_relay.hpp"
#include "isolation/sandbox_gate.hpp"
#include "isolation/send_window.hpp"
#include "isolation/status_relay.hpp"
#include "os/library.hpp"
#include "text/printable.hpp"
#include "text/quantities.hpp"

namespace bulkhead {
namespace {

constexpr std::uint32_t pings_per_timeout = 5;
constexpr std::uint32_t ping_interval_when_off_ms = 1000; // the answers carry its usage
constexpr std::uint32_t longest_exit_wait_ms = 1000;

class IsolatedModule final : public Module, RemoteProcess, HelperProcess::Listener {
public:
  IsolatedModule(const HelperOptions& options, Plugin& plugin, std::shared_ptr<const KeptCode> code)
      : options_(options), plugin_(plugin), code_(std::move(code)),
        file_(code_ ? std::optional(code_->file) : std::nullopt) {}

  void load() override {
    lifetime_ = new HelperLifetime(*this);
    plugin_.add(*lifetime_);
    if (std::exchange(standby_, Standby::no) == Standby::kept) {
      window_.reset();
      unanswered_pings_ = 0;
    } else {
      file_ = plugin_.library_file;
      helper_.emplace(options_, plugin_, static_cast<Listener&>(*this), std::move(code_));
      handover_.emplace(*helper_);
      code_fetch_.emplace(*helper_);
      if (plugin_.settings().sandbox) {
        return; // until it has said what its grants lead to
      }
    }
    send_entry();
  }

  Result<void*> create(const Manifest&) override { return static_cast<void*>(this); }
  void end() override {}

  void sender_paused(SenderId sender, bool paused) override {
    helper_->send(MessageType::pause, {number_field(sender), Value(paused)});
  }
  void log_level_changed(bh_log_level level) override {
    if (helper_) {
      helper_->send(MessageType::log_level, {number_field(level)});
    }
  }
  void kill() noexcept override {
    if (helper_) {
      helper_->terminate();
    }
  }

  void save(Saved saved) override { handover_->save(std::move(saved)); }
  void cancel_save() override { handover_->cancel_save(); }
  [[nodiscard]] std::optional<bh_file_info> earlier_file() const override { return file_; }
  [[nodiscard]] RemoteProcess* remote() override { return this; }

  void fetch_code(std::uint64_t size, Fetched fetched) override {
    code_fetch_->begin(size, std::move(fetched));
  }
  void cancel_fetch() override { code_fetch_->cancel(); }
  void keep() override { standby_ = Standby::wanted; }
  [[nodiscard]] bool is_kept() const override { return standby_ == Standby::kept; }
  void end_kept(std::function<void()> ended) override {
    kept_process_ended_ = std::move(ended);
    ask_to_exit();
  }

  [[nodiscard]] HelperUsage usage() const override { return usage_; }
  [[nodiscard]] std::uint32_t process_id() const override { return process_id_; }

private:
  // Whether the process outlives its instance. Once it is kept, the plugin's compartment serves
  // another helper, and nothing that this one sends may reach it.
  enum class Standby : std::uint8_t { no, wanted, instance_has_ended, kept };

  // While the helper lives, the compartment has this operation. So its teardown ends the helper
  // first, and releases the plugin's locks only when no code can rely on them any more.
  struct HelperLifetime final : Operation {
    explicit HelperLifetime(IsolatedModule& of) : Operation(of.plugin_), module(of) {}
    void cancel() override { module.end_or_keep(); }
    void deliver(const bh_error*) override {}
    IsolatedModule& module;
  };

  static IsolatedModule& of(void* self) { return *static_cast<IsolatedModule*>(self); }

  void send_entry() {
    has_entry_ = true;
    helper_->send(MessageType::load,
                  {text_field(plugin_.context()->home),
                   number_field(plugin_.log().level_of(plugin_.id())),
                   entry_keys().write({plugin_.id(), plugin_.settings(), plugin_.policy}),
                   plugin_.shared().host_extensions.libraries()});
  }

  void approve_sandbox(const Frame& description) {
    if (!plugin_.settings().sandbox) {
      Frame::refuse("it has described a sandbox that it was not given");
    }
    if (const Result<void> verdict = gate_.judge_grants(description); !verdict) {
      plugin_.fail({CauseCode::sandbox_failed, CausePhase::load, verdict.error()});
    } else if (plugin_.stage() == Stage::loading) {
      send_entry();
    }
  }

  Manifest as_proxy(Manifest manifest) {
    manifest.start = [](void* self, const bh_context*, bh_handle request) {
      of(self).start(request);
    };
    manifest.stop = [](void* self, const bh_context*, bh_handle request) {
      of(self).run_hook(MessageType::stop, request);
    };
    for (Provided& service : manifest.provides) {
      service.serve = [](void* self, const bh_context*, const bh_request* request) {
        of(self).relay_.pass_on(*request);
      };
      service.abandoned = [](void* self, const bh_context*, bh_handle request) {
        of(self).helper_->send(MessageType::abandon, {number_field(request)});
      };
    }
    return manifest;
  }

  // For a call, an answer or an event, which a task of the plugin's run queue passes on.
  void send_in_lane(MessageType type, std::initializer_list<View> fields) {
    const SenderId sender = plugin_.queue.current_sender();
    if (std::exchange(last_sender_, sender) != sender) {
      helper_->send(MessageType::sender, {number_field(sender)});
    }
    const std::size_t size = helper_->send(type, fields);
    if (may_pause() && window_.sent(sender, size)) {
      helper_->send(MessageType::mark, {number_field(sender)});
    }
  }

  // Once the helper is gone or going, nothing may wait for it.
  [[nodiscard]] bool may_pause() const { return plugin_.is_open() && !dead_; }

  void start(bh_handle request) {
    const Result<void> given =
        plugin_.handover != nullptr && !dead_ ? handover_->give(*plugin_.handover) : Result<void>();
    if (!given) {
      return plugin_.fail({CauseCode::start_failed, CausePhase::start, given.error()});
    }
    run_hook(MessageType::start, request);
  }

  void end_or_keep() {
    if (standby_ != Standby::instance_has_ended || dead_) {
      return ask_to_exit();
    }
    standby_ = Standby::kept;
    std::exchange(lifetime_, nullptr)->finish();
  }

  void run_hook(MessageType type, bh_handle request) {
    hook_request_ = request;
    heartbeat_.stop();
    if (dead_) {
      answer_hook();
    } else {
      helper_->send(type, {});
    }
  }

  void answer_hook() {
    if (auto* const request = plugin_.find<Request>(hook_request_)) {
      plugin_.remove(*request);
      request->answer(View());
    }
  }

  void ask_to_exit() {
    heartbeat_.stop();
    if (!helper_->is_running()) {
      return helper_->terminate();
    }
    exit_deadline_.start(std::min(plugin_.policy.stop_timeout_ms / 2, longest_exit_wait_ms));
    helper_->send(MessageType::end, {});
  }

  // This counts pings and reads no clock, so a host that was stalled itself blames nobody.
  void check_heartbeat() {
    const std::uint32_t timeout_ms = plugin_.settings().heartbeat_timeout_ms;
    const bool off = timeout_ms == BH_FOREVER;
    heartbeat_.start(off ? ping_interval_when_off_ms
                         : std::max(timeout_ms / pings_per_timeout, 1U));
    window_.forget_gone_senders([this](SenderId sender) {
      return sender == no_sender || plugin_.shared().find_compartment(sender) != nullptr;
    });
    if (off && unanswered_pings_ == pings_per_timeout) {
      return; // a debugger may hold it for hours, and pings must not pile up
    }
    // Its heartbeat may be queued behind a large value that the host is slow to read.
    if (!helper_->is_inside_long_frame() && unanswered_pings_++ == pings_per_timeout) {
      return fail_and_terminate(CauseCode::heartbeat_missed, BH_ERROR_TIMEOUT,
                                "its loop did not answer for " + duration_text(timeout_ms) +
                                    ", so it was ended",
                                "move its blocking code to a job or raise its `heartbeat_timeout`");
    }
    helper_->send(MessageType::ping, {});
  }

  void fail_and_terminate(CauseCode code, bh_status status, const std::string& reason,
                          const char* fix) {
    helper_->terminate();
    heartbeat_.stop();
    if (!std::exchange(dead_, true) && standby_ != Standby::kept) {
      plugin_.queue.resume_everything();
      plugin_.fail({code,
                    phase(),
                    {status, reason + helper_->output().last_lines(), fix},
                    helper_->output().backtrace()});
    }
  }

  [[nodiscard]] CausePhase phase() const {
    if (plugin_.stage() == Stage::loading || plugin_.stage() == Stage::loaded) {
      return CausePhase::load;
    }
    return plugin_.stage() == Stage::starting ? CausePhase::start : CausePhase::run;
  }

  void noted(const WardenNote& note) override {
    if (note.kind != WardenNote::Kind::denial) {
      exceeded_ = note;
    } else if (standby_ != Standby::kept) {
      gate_.note(note.denial);
    }
  }

  void received(const Frame& frame) override {
    if (gate_.may_follow_denial(frame)) {
      helper_->fetch_notes();
    }
    if (standby_ != Standby::kept && !gate_.receive(frame) &&
        !relay_.receive(frame, plugin_.number()) && !status_.receive(frame) &&
        !handover_->receive(frame) && !code_fetch_->receive(frame) &&
        !serve_lock_frame(plugin_, relay_, frame)) {
      receive_stage(frame);
    }
  }

  void receive_stage(const Frame& frame) {
    switch (frame.type()) {
    case MessageType::hello:
      if (frame.text(0) != BULKHEAD_VERSION) {
        Frame::refuse(fmt::format("it is of release {}, and this host of {}",
                                  frame.text(0).substr(0, 40), BULKHEAD_VERSION));
      }
      process_id_ = frame.small(1);
      break;
    case MessageType::sandboxed: approve_sandbox(frame); break;
    case MessageType::loaded:
      if (plugin_.stage() == Stage::loading) {
        plugin_.loaded(share(as_proxy(manifest_from(frame.value(0)))));
      }
      break;
    case MessageType::started:
      if (plugin_.stage() == Stage::starting) {
        answer_hook();
        check_heartbeat();
      }
      break;
    case MessageType::stopped:
      if (is_stopping(plugin_.stage())) {
        standby_ = standby_ == Standby::wanted ? Standby::instance_has_ended : standby_;
        answer_hook();
      }
      break;
    case MessageType::failed: take_failure(frame); break;
    case MessageType::heartbeat: unanswered_pings_ = 0; break;
    case MessageType::mark:
      if (may_pause() && !window_.mark_returned(frame.number(0))) {
        Frame::refuse("it sent back a mark that it was never sent");
      }
      break;
    case MessageType::usage: take_usage(frame); break;
    default: Frame::refuse("a message is of an unknown kind");
    }
  }

  // Once the plugin's code runs there, the helper may report only what the plugin could say itself.
  void take_failure(const Frame& frame) {
    const auto code = static_cast<CauseCode>(frame.number(0, bh::Names<CauseCode>::all.size() - 1));
    const bool is_plugins_own = code == CauseCode::load_failed ||
                                code == CauseCode::create_failed ||
                                code == CauseCode::start_failed || code == CauseCode::gave_up;
    if (!is_plugins_own && (has_entry_ || code != CauseCode::sandbox_failed)) {
      Frame::refuse("it gave a cause that only the host can find");
    }
    plugin_.fail({code,
                  static_cast<CausePhase>(frame.number(1, bh::Names<CausePhase>::all.size() - 1)),
                  frame.error(2).value_or(Error{})});
  }

  void take_usage(const Frame& frame) {
    usage_ = {{0, 0, 0, frame.small(0), frame.small(1), 0, frame.number(2)},
              frame.small(3),
              frame.small(4),
              frame.number(5),
              frame.number(6)};
    plugin_.usage.helper_loop_ns += frame.number(7);
    plugin_.usage.job_ns += frame.number(8);
  }

  void broke_protocol(std::string_view how) override {
    fail_and_terminate(
        CauseCode::bad_message, BH_ERROR_CORRUPT,
        fmt::format("its helper broke the protocol, so it was ended: {}", how),
        "ask the plugin's author whether it writes to a descriptor that is not its own");
  }

  void congested(bool is) override {
    if (standby_ != Standby::kept) {
      plugin_.queue.set_all_paused(is && may_pause());
    }
  }

  void ended(Result<bh_exit> ending) override {
    if (std::exchange(standby_, Standby::no) == Standby::kept) {
      exit_deadline_.stop();
      dead_ = true;
      return kept_process_ended_ ? kept_process_ended_() : void();
    }
    // First, so that the teardown goes on even if there is no memory for the cause.
    std::exchange(lifetime_, nullptr)->finish();
    exit_deadline_.stop();
    process_id_ = usage_.descriptors.in_use = usage_.operations = usage_.jobs = 0;
    congested(false);
    if (!ending) {
      dead_ = true;
      plugin_.fail({CauseCode::helper_failed, CausePhase::load, ending.error()});
    } else if (const std::string limit = exceeded_limit(); !limit.empty()) {
      fail_and_terminate(CauseCode::limit_exceeded, BH_ERROR_QUOTA, limit,
                         "raise that limit, or ask the plugin's author why it needs so much");
    } else if (ending->signal != 0) {
      fail_and_terminate(CauseCode::crashed, BH_ERROR_FAILED,
                         "it crashed with " + os::describe_exit(*ending), crash_fix());
    } else {
      fail_and_terminate(CauseCode::exited, BH_ERROR_FAILED,
                         "it exited with " + os::describe_exit(*ending), crash_fix());
    }
  }

  // Empty unless its warden has ended it.
  [[nodiscard]] std::string exceeded_limit() const {
    const PluginSettings& settings = plugin_.settings();
    const bool of_memory = exceeded_ && exceeded_->kind == WardenNote::Kind::memory_limit;
    if (!exceeded_ || (of_memory ? settings.memory_limit : settings.cpu_percent) == 0) {
      return {};
    }
    return fmt::format("it was ended for passing its {}: {}",
                       of_memory ? "`memory_limit` of " + size_text(settings.memory_limit)
                                 : fmt::format("`cpu_limit` of {}%", settings.cpu_percent),
                       printable_line(exceeded_->denial.what));
  }

  // On Windows the limit makes an allocation fail.
  [[nodiscard]] const char* crash_fix() const {
    return plugin_.settings().memory_limit != 0 && os::library_suffix != ".so"
               ? "raise its `memory_limit` or report this to the plugin's author"
               : "report this to the plugin's author";
  }

  const HelperOptions& options_;
  Plugin& plugin_;
  std::shared_ptr<const KeptCode> code_; // until the helper has it
  std::optional<bh_file_info> file_;
  std::optional<HelperProcess> helper_;
  std::optional<HandoverRelay> handover_;
  std::optional<CodeFetch> code_fetch_;
  Standby standby_ = Standby::no;
  std::function<void()> kept_process_ended_;
  CallRelay::Send send_ = [this](MessageType type, auto fields) { send_in_lane(type, fields); };
  CallRelay relay_{plugin_, plugin_.parts().services, send_, send_,
                   plugin_.settings().sandbox ? CallRelay::Peer::sandboxed_helper
                                              : CallRelay::Peer::helper};
  SandboxGate gate_{plugin_, relay_};
  StatusRelay status_{plugin_, plugin_.parts().events, send_};
  HelperLifetime* lifetime_ = nullptr;
  bh_handle hook_request_ = BH_NO_HANDLE;
  SendWindow window_{plugin_.queue};
  SenderId last_sender_ = no_sender;
  bool has_entry_ = false; // and so may have loaded the library
  bool dead_ = false;
  std::optional<WardenNote> exceeded_;
  std::uint32_t process_id_ = 0;
  HelperUsage usage_;
  std::uint32_t unanswered_pings_ = 0;
  Timer heartbeat_{plugin_.loop().timers(), [this] { check_heartbeat(); }};
  Timer exit_deadline_{plugin_.loop().timers(), [this] { helper_->terminate(); }};
};

} // namespace

std::unique_ptr<Module> HelperIsolator::make_isolated_module(Plugin& plugin,
                                                             std::shared_ptr<const KeptCode> code) {
  return std::make_unique<IsolatedModule>(options_, plugin, std::move(code));
}

} // namespace bulkhead
