// Replaces a running instance with another, which inherits its state and its listeners while calls
// wait. An upgrade does so with a new library or entry, and a move with the same one in a helper.
// docs/guides/services.md has the steps.
//
// An upgrade can be taken back. The old helper outlives its instance until the new one is up, so
// the old code can start again although its file is gone. For later restarts, a copy of that code
// is kept.
#pragma once

#include "supervisor/change/change.hpp"
#include "supervisor/life/instance_pool.hpp"
#include "supervisor/manifest/manifest_source.hpp"

namespace bulkhead {

class PluginNode;
class Supervisor;

// What speaks against an upgrade, whether or not the plugin runs; and the error if it does not.
Result<void> check_upgrade(const PluginNode& plugin, const std::optional<PluginConfig>& entry);
Error nothing_to_upgrade(const PluginNode& plugin);

class Replacement : Pinned {
public:
  // `change` is an upgrade or a move, which this finishes. Without `entry` the present one stays.
  Replacement(Supervisor& supervisor, PluginNode& plugin, Change& change,
              std::optional<PluginConfig> entry);

  // Takes every step that is due. True once it is over. `progress` is that of the plugin.
  bool advance(Progress progress, bool shutting_down);

  // Only for a move that is next in line, of a plugin that is up. It runs no code of the plugin's.
  void begin_move();

  [[nodiscard]] bool is_move() const { return change_.kind == ChangeKind::move; }
  [[nodiscard]] bool has_begun() const { return step_ != Step::waiting; }
  [[nodiscard]] bool wants_old_stopped() const { return step_ == Step::stopping; }
  [[nodiscard]] bool holds_calls_of_old() const {
    return step_ == Step::draining || step_ == Step::saving;
  }
  [[nodiscard]] bool keeps_it_available() const {
    return step_ >= Step::draining && step_ != Step::ending;
  }

  // Those of the entry that it would go back to.
  [[nodiscard]] const PluginSettings& settled_settings() const;

  // An attempt to start has failed. Gives whether the old code takes over.
  bool falls_back();

  // The module for the plugin's next load, or null for a new one.
  std::unique_ptr<Module> take_module();

  void kill_helper() noexcept;

private:
  enum class Step : std::uint8_t {
    waiting,       // for its turn, which comes when the plugin is at rest
    checking_idle, // as `checking`, for a plugin that awaits demand. No other step has to follow
    copying,       // the old helper sends its code, if the file has been replaced
    checking,      // a helper of its own loads the new library
    rolling,       // a pool replaces its instances in turn, in place of the steps up to `ending`
    draining,      // new calls are held, and those under way end
    saving,        // the old instance gives its state and its listeners
    stopping,      // the old instance stops
    starting,      // the new one starts
    going_back,    // that has failed, and is wound up
    starting_old,  // the old code starts again
    ending         // the helpers that are not needed any more exit
  };

  // What the plugin had when the replacement began.
  struct Before {
    PluginSettings settings;
    std::uint32_t start_timeout_ms;
    SharedManifest manifest;
    std::optional<bh_file_info> file;
    SandboxRecord sandbox;
  };

  void take_step(Progress progress, bool shutting_down);
  [[nodiscard]] std::optional<Error> find_interruption(bool shutting_down) const;
  void remember_old();
  void begin_upgrade();
  void copy_old_code();
  void begin_check(const Result<void>& copied);
  [[nodiscard]] Result<void> judge(const ManifestSource::Answer& answer) const;
  void finish_check();
  void finish_idle_check();
  [[nodiscard]] bool can_roll(const Manifest& manifest) const;
  void begin_rolling();
  void finish_rolling(const Result<InstancePool::Upgraded>& outcome);
  void begin_draining();
  void begin_saving();
  void saved(Result<Handover> handover);
  void finish_saving(const Result<void>& outcome);
  void bring_in_new();
  void bring_back_old();
  void restore_start_timeout();
  void watch_start(Progress progress);
  void deadline_passed();
  void end(Result<void> outcome);
  void report_outcome();
  void review();
  [[nodiscard]] RemoteProcess* kept_process() const;
  [[nodiscard]] bool runs_old_file() const;
  [[nodiscard]] Error refusal(std::string_view what, const Error& why) const;

  Supervisor& supervisor_;
  PluginNode& plugin_;
  Change& change_;
  std::optional<PluginConfig> entry_;
  Step step_ = Step::waiting;
  std::optional<Before> before_;
  std::optional<ManifestSource::Query> check_;
  std::unique_ptr<Module> old_;
  Handover handover_;
  std::optional<Result<void>> has_saved_;
  std::optional<Result<InstancePool::Upgraded>> has_rolled_;
  Result<void> has_copied_;
  Result<void> outcome_;
  SlotRequest slots_;
  FunctionTask all_answered_{[this] { review(); }};
  Timer deadline_;
};

} // namespace bulkhead
