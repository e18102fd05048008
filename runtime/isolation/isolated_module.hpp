// A plugin whose code runs in a helper process. Its compartment in the host acts for it there.
#pragma once

#include "isolation/code_fetch.hpp"
#include "isolation/handover_relay.hpp"
#include "isolation/heartbeat.hpp"
#include "isolation/helper_environment.hpp"
#include "isolation/sandbox_gate.hpp"
#include "isolation/send_window.hpp"
#include "isolation/status_relay.hpp"

namespace bulkhead {

// What a pool needs to know of one of its helpers. None of these may destroy the module.
class HelperObserver {
public:
  virtual void call_sent(bh_handle call) = 0;

  // It sees each frame that is not the module's own, and each answer. True if it takes the frame.
  virtual bool received(const Frame& frame) = 0;

  // Whether `call_timeout` covers what it does now.
  [[nodiscard]] virtual bool has_timed_call() const = 0;

  // Before the calls that it had are failed. `has_said_all` as in HelperProcess.
  virtual void helper_lost(bool has_said_all) = 0;

  // A note of its warden's that is about a process which it has forked.
  virtual void instance_exceeded(const WardenNote& note) = 0;

protected:
  ~HelperObserver() = default;
};

class IsolatedModule final : public Module,
                             RemoteProcess,
                             HelperProcess::Listener,
                             Heartbeat::Owner {
public:
  IsolatedModule(const HelperOptions& options, Plugin& plugin, HelperOrigin origin,
                 HelperObserver* observer = nullptr);

  void load() override;
  Result<void*> create(const Manifest&) override { return static_cast<void*>(this); }
  void end() override {}
  void sender_paused(SenderId sender, bool paused) override;
  void log_level_changed(bh_log_level level) override;
  void save(Saved saved) override { handover_->save(std::move(saved)); }
  void cancel_save() override { handover_->cancel_save(); }
  [[nodiscard]] std::optional<bh_file_info> earlier_file() const override { return file_; }
  [[nodiscard]] RemoteProcess* remote() override { return this; }

  // ---- For a pool ----

  // Before `load`, if its origin is a fork of that one's helper, which must outlast it.
  void continue_from(IsolatedModule& parent);

  [[nodiscard]] HelperProcess& helper() { return helper_.value(); }

  // Ends the helper since this call has run for too long, or with `no_call` one of them has.
  void end_for_timeout(bh_handle call);

  // Its template's warden has ended it for this.
  void note_exceeded(const WardenNote& note) { exceeded_ = note; }

  // Whether it is being ended, or has ended.
  [[nodiscard]] bool is_doomed() const { return dead_ || verdict_.has_value(); }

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

  // Why the helper ends. If the host ends it, this waits for its backtrace.
  struct Verdict {
    CauseCode code;
    Error error;
    std::vector<std::uint64_t> suspects{}; // as in Blame
    bool shows_frames = true;
    bool may_be_from_outside = false;
    bool is_of_program = false; // the helper has reported the end of its program
  };

  void kill() noexcept override;
  void fetch_code(std::uint64_t size, Fetched fetched) override {
    code_fetch_->begin(size, std::move(fetched));
  }
  void cancel_fetch() override { code_fetch_->cancel(); }
  void keep() override { standby_ = Standby::wanted; }
  [[nodiscard]] bool is_kept() const override { return standby_ == Standby::kept; }
  void end_kept(std::function<void()> ended) override;
  [[nodiscard]] HelperUsage usage() const override { return usage_; }
  [[nodiscard]] std::uint32_t process_id() const override { return process_id_; }

  [[nodiscard]] std::string last_output() override;

  void connected() override;
  void received(const Frame& frame) override;
  void noted(const WardenNote& note) override;
  void broke_protocol(std::string_view how) override;
  void congested(bool is) override;
  void ended(Result<bh_exit> ending) override;

  void heartbeat_missed() override;
  void heartbeat_checked() override;
  [[nodiscard]] std::uint64_t cpu_ns() const override;
  [[nodiscard]] bool may_block_its_loop() const override {
    return observer_ != nullptr && observer_->has_timed_call();
  }

  static IsolatedModule& of(void* self) { return *static_cast<IsolatedModule*>(self); }
  static Manifest as_proxy(Manifest manifest);
  void send_entry();
  void send_load(View variables);
  void take_manifest(const Frame& frame);
  void take_description(const Frame& frame);
  void approve_sandbox(const Frame& description);
  void pass_on(const bh_request& request);
  void send_in_lane(MessageType type, std::initializer_list<View> fields);
  void start(bh_handle request);
  void run_hook(MessageType type, bh_handle request);
  void answer_hook();
  void end_or_keep();
  void ask_to_exit();
  void receive_stage(const Frame& frame);
  void take_failure(const Frame& frame);
  void take_usage(const Frame& frame);
  void end_with_backtrace(std::uint64_t call, Verdict verdict);
  void fail_and_terminate(Verdict verdict);
  [[nodiscard]] Verdict verdict_on(const bh_exit& ending) const;
  [[nodiscard]] CausePhase phase() const;

  // Once the helper is gone or going, nothing may wait for it.
  [[nodiscard]] bool may_pause() const { return plugin_.is_open() && !dead_; }

  const HelperOptions& options_;
  Plugin& plugin_;
  HelperOrigin origin_; // until the helper has it
  HelperObserver* observer_;
  IsolatedModule* parent_ = nullptr;
  std::optional<bh_file_info> file_;
  std::optional<HelperProcess> helper_;
  std::optional<HandoverRelay> handover_;
  std::optional<CodeFetch> code_fetch_;
  std::optional<VariableLookup> variables_;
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
  std::optional<Verdict> verdict_;
  std::uint32_t process_id_ = 0;
  HelperUsage usage_;
  std::uint64_t programs_cpu_ns_ = 0;
  Heartbeat heartbeat_{plugin_.loop().timers(), *this, plugin_.settings().heartbeat_timeout_ms};
  Timer exit_deadline_{plugin_.loop().timers(), [this] { helper_->terminate(); }};
};

} // namespace bulkhead
