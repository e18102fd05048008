// One entry of the config, and the instances that it has one after another.
//
// life.hpp has the stages. The supervisor gives the orders `load`, `start` and `stop`. This class
// carries them out, keeps their deadlines, and decides whether a failure is tried again.
#pragma once

#include "services/events.hpp"
#include "services/local_party.hpp"
#include "supervisor/health/loaded_libraries.hpp"
#include "supervisor/life/life.hpp"
#include "supervisor/life/module.hpp"
#include "supervisor/life/offers.hpp"
#include "supervisor/life/sandbox_record.hpp"

namespace bulkhead {

class CrashGuard;

// The parts of the runtime that a plugin's life involves.
struct PluginParts {
  SharedParts& shared;
  Services& services;
  Events& events;
  CrashGuard& crash_guard;
  LoadedLibraries& libraries;
  ProtectedPlaces& protected_places;
};

class Plugin : InstanceObserver, public LocalParty {
public:
  [[nodiscard]] const PluginSettings& settings() const { return settings_; }
  PluginPolicy policy;

  // Only while it is unloaded. It forgets the manifest and any failure.
  void reconfigure(PluginSettings settings);
  void clear_failure();

  // Only while it is unloaded. Takes a manifest that was read elsewhere, in place of a load.
  void adopt_manifest(SharedManifest manifest);

  // Only while it runs as a pool, whose instances have all been replaced. A plan that was made for
  // the old entry and manifest must hold for these.
  void adopt_upgrade(PluginSettings settings, SharedManifest manifest);

  // This much time has passed in which it was not allowed to try.
  void postpone_start_deadline(std::uint64_t waited_ns) {
    give_up_ns_ += give_up_ns_ != 0 ? waited_ns : 0;
  }

  // ---- Orders ----

  void load(std::unique_ptr<Module> module);
  void start();

  // Takes it from wherever it is toward `unloaded`.
  void stop();

  // Runs the instance's `save`, which answers `request`. Without one the state is null.
  void ask_for_state(Request& request);

  // How long work that is under way may delay a stop, and then again a teardown.
  [[nodiscard]] std::uint32_t grace_ms() const;

  // Only while it is unloaded.
  std::unique_ptr<Module> take_module() { return std::move(module_); }

  // ---- For its module ----

  // What the next instance gets from the last, during an upgrade or a move.
  const Handover* handover = nullptr;

  // The plugin that the report knows: this one, or the pool that it is a member of.
  [[nodiscard]] Plugin& reported() { return *reported_; }

  [[nodiscard]] const PluginParts& parts() const { return parts_; }
  void loaded(Result<SharedManifest> manifest);

  // While an instance is open. If this fails, nothing has changed.
  Result<void> describe(std::string version, PluginDescription description);

  // It is loaded for its manifest, and will not be started.
  bool is_only_read = false;

  // The files beside its library on which its manifest depends. Only a plugin in Python has any.
  std::vector<std::string> sources;

  // The instance is gone, or has failed in a way that the module knows more about.
  void fail(Cause cause);

  // ---- State ----

  [[nodiscard]] Stage stage() const { return stage_; }
  [[nodiscard]] const Manifest* manifest() const { return manifest_.get(); }
  [[nodiscard]] const SharedManifest& shared_manifest() const { return manifest_; }

  // It rises whenever the manifest changes in a way that matters to a plan.
  [[nodiscard]] std::uint32_t manifest_edition() const { return manifest_edition_; }

  [[nodiscard]] Module* module() const { return module_.get(); }

  // Null unless its present or latest instance was loaded in a helper.
  [[nodiscard]] RemoteProcess* remote() const { return module_ ? module_->remote() : nullptr; }

  // Why the present or the latest instance failed.
  [[nodiscard]] const Rare<Cause>& cause() const { return cause_; }

  [[nodiscard]] std::uint32_t wanted_reserve() const;
  [[nodiscard]] std::uint32_t wanted_limit() const;

  [[nodiscard]] std::uint32_t restarts() const { return restarts_; }

  SandboxRecord sandbox;

  // The latest, which stays when it runs again.
  Rare<Crash> last_crash;

  Rare<PoolCounts> pool_counts;

  // The file that it was last loaded from.
  std::optional<bh_file_info> library_file;

  // When it first began to start, and when it was first up or had failed. 0 for not yet.
  std::uint64_t start_began_ns = 0;
  std::uint64_t start_ended_ns = 0;

protected:
  // The stage or the self-report has changed. It must give no order before it returns.
  virtual void changed(Stage before) = 0;

  virtual void description_changed() {}

  // Its instance is about to be withdrawn after a failure. It may hold the calls first.
  virtual void about_to_fail() {}

  // What follows an attempt that has failed, and that is not retried for its error's sake.
  enum class AfterFailure : std::uint8_t { policy_decides, again_at_once, nothing };
  virtual AfterFailure after_failure() { return AfterFailure::nothing; }

  // The policy has decided on a restart. `time_left_ms` is what is left of its `start_timeout`.
  virtual void will_restart(std::uint32_t /*delay_ms*/, std::uint32_t /*time_left_ms*/) {}

  [[nodiscard]] Offers& offers() { return offers_; }

  // In a helper, the deadlines of a start and a stop are the host's to keep. So is the check of its
  // schemas and settings, since only the host knows their files and lines.
  // A `trial` is in the host, and runs without offering its services.
  enum class Side : std::uint8_t { host, trial, helper };

  Plugin(const PluginParts& parts, PluginConfig&& config, Side side = Side::host);

  // A member of a pool. It offers no service: the pool gives it calls, and checks its manifest.
  Plugin(Plugin& pool, PluginConfig&& config);

  // What its module's `create` gave.
  [[nodiscard]] void* self() const { return self_; }

private:
  // The request that the plugin's `start` or `stop` answers.
  struct HookRequest final : Request {
    explicit HookRequest(Plugin& asked) : plugin(asked) {}
    void answer(Result<View> value) override { plugin.hook_answered(value); }
    Plugin& plugin;
  };

  [[nodiscard]] bool can_use(std::string_view service, std::uint32_t version) const override;
  void gave_up(Error error) override;
  void harm_detected(std::string_view) override {}
  void self_report_changed() override { changed(stage_); }
  void entering_guarded_callback() override;
  void left_guarded_callback() override;
  void count_jobs(int change) override;
  void teardown_began() override {}
  void sender_paused(SenderId sender, bool paused) override {
    module_->sender_paused(sender, paused);
  }
  void log_level_changed(bh_log_level level) override {
    if (module_) {
      module_->log_level_changed(level);
    }
  }

  // The only function that changes the stage. The new stage times out after `deadline_ms`.
  void take(Trigger trigger, std::uint32_t deadline_ms = BH_FOREVER);

  [[nodiscard]] bool is_pool_member() const { return reported_ != this; }
  void keep_evidence(const Cause& cause);
  template <class Step> void take_first_step(Trigger trigger, Step step);
  void create_and_start();
  void hook_answered(const Result<View>& value);
  void set_deadline(std::uint32_t deadline_ms);
  void deadline_timer_fired();
  void deadline_passed();
  void teardown_is_late();
  void call_stop(Trigger trigger);
  void become_running();
  void drain();
  void begin_closing(Trigger trigger);
  void closed();
  [[nodiscard]] std::optional<std::uint32_t> next_attempt_ms();
  std::uint32_t start_time_left_ms();

  const PluginParts& parts_;
  const Side side_;
  Plugin* reported_ = this;
  PluginSettings settings_;
  std::unique_ptr<Module> module_;
  SharedManifest manifest_;
  Offers offers_{parts_.services, parts_.events, *this, settings_.shared};
  void* self_ = nullptr;
  Stage stage_ = Stage::unloaded;
  HookRequest hook_request_{*this};
  FunctionTask drained_{[this] { call_stop(Trigger::succeed); }};
  Timer deadline_;
  std::uint64_t timer_due_ns_ = 0;
  std::uint64_t used_at_timer_start_ns_ = 0;
  std::uint32_t drain_left_ms_ = 0;
  std::uint32_t manifest_edition_ = 0;
  int jobs_ = 0;
  bool teardown_has_extra_time_ = false;

  Rare<Cause> cause_;
  std::uint64_t give_up_ns_ = 0; // when retries of this start end
  std::uint64_t running_since_ns_ = 0;
  std::uint32_t retries_ = 0;
  std::uint32_t recent_restarts_ = 0;
  std::uint32_t restarts_ = 0;
};

} // namespace bulkhead
