#include "supervisor/change/replacement.hpp"

#include <fmt/format.h>

#include "supervisor/change/config_changes.hpp"
#include "supervisor/manifest/library_identity.hpp"
#include "supervisor/supervisor.hpp"
#include "text/quantities.hpp"

namespace bulkhead {
namespace {

constexpr std::uint64_t largest_kept_code = std::uint64_t{256} << 20U;
constexpr std::uint32_t replacement_slots_wait_ms = 1000;

} // namespace

Replacement::Replacement(Supervisor& supervisor, PluginNode& plugin, Change& change,
                         std::optional<PluginConfig> entry)
    : supervisor_(supervisor), plugin_(plugin), change_(change), entry_(std::move(entry)),
      slots_(supervisor.helper_quota()),
      deadline_(plugin.loop().timers(), [this] { deadline_passed(); }) {
  Changes::hold_open(change);
}

void Replacement::review() {
  supervisor_.review(plugin_);
}

bool Replacement::advance(Progress progress, bool shutting_down) {
  Step before{};
  do {
    before = step_;
    take_step(progress, shutting_down);
    progress = Progress::under_way; // what was known of it does not hold for the next step
  } while (step_ != before);
  if (step_ != Step::ending || kept_process() != nullptr || (check_ && check_->has_helper())) {
    return false;
  }
  report_outcome();
  return true;
}

void Replacement::take_step(Progress progress, bool shutting_down) {
  if (const std::optional<Error> interruption = find_interruption(shutting_down)) {
    return end(*interruption);
  }
  switch (step_) {
  case Step::waiting:
    if (progress != Progress::under_way) {
      is_move() ? begin_move() : begin_upgrade();
    }
    break;
  case Step::checking_idle: return finish_idle_check();
  case Step::checking: return finish_check();
  case Step::rolling: return has_rolled_ ? finish_rolling(*has_rolled_) : void();
  case Step::draining:
    if (plugin_.has_unanswered_calls()) {
      plugin_.when_all_answered(all_answered_);
    } else if (plugin_.held_calls() != nullptr) {
      begin_saving();
    }
    break;
  case Step::saving: return has_saved_ ? finish_saving(*has_saved_) : void();
  case Step::stopping: return is_unloaded(plugin_.stage()) ? bring_in_new() : void();
  case Step::going_back: return plugin_.stage() == Stage::unloaded ? bring_back_old() : void();
  case Step::starting:
  case Step::starting_old: return watch_start(progress);
  case Step::copying:
  case Step::ending: break;
  }
}

std::optional<Error> Replacement::find_interruption(bool shutting_down) const {
  // The stop of the old instance has deadlines, and only then can its helper be ended.
  if (step_ == Step::ending || (step_ == Step::stopping && !is_stuck(plugin_.stage()))) {
    return std::nullopt;
  }
  if (shutting_down || plugin_.off()) {
    return Error{BH_ERROR_CANCELLED, shutting_down
                                         ? "the host began to stop meanwhile"
                                         : plugin_.id() + " was disabled or removed meanwhile"};
  }
  if (step_ >= Step::copying && step_ <= Step::stopping && plugin_.stage() != Stage::running) {
    return Error{BH_ERROR_UNAVAILABLE, plugin_.id() + " stopped meanwhile",
                 "see the report for why"};
  }
  return std::nullopt;
}

const PluginSettings& Replacement::settled_settings() const {
  return before_ && step_ != Step::ending ? before_->settings : plugin_.settings();
}

RemoteProcess* Replacement::kept_process() const {
  RemoteProcess* const process = old_ ? old_->remote() : nullptr;
  return process != nullptr && process->is_kept() ? process : nullptr;
}

Error Replacement::refusal(std::string_view what, const Error& why) const {
  return {why.status,
          fmt::format("{}, so {} {}: {}", what,
                      is_move() ? plugin_.id() : "the old version of " + plugin_.id(),
                      is_move() ? "stays in the host until it next starts"
                      : entry_  ? "goes on, with its old entry"
                                : "goes on",
                      why.reason),
          why.fix};
}

void Replacement::remember_old() {
  before_ = {plugin_.settings(),
             plugin_.policy.start_timeout_ms,
             plugin_.shared_manifest(),
             plugin_.library_file,
             {}};
}

// If it does not run in the host any more, its next load does all that a move would.
void Replacement::begin_move() {
  if (plugin_.stage() != Stage::running || plugin_.placement.is_in_helper() ||
      plugin_.settings().isolation != Isolation::automatic) {
    return end({});
  }
  remember_old();
  begin_draining();
}

void Replacement::begin_upgrade() {
  if (const Result<void> possible = check_upgrade(plugin_, entry_); !possible) {
    return end(possible);
  }
  const bool is_idle = plugin_.state() == ReportedState::idle && plugin_.stage() == Stage::unloaded;
  if (plugin_.stage() != Stage::running && !is_idle) {
    return end(nothing_to_upgrade(plugin_));
  }
  remember_old();
  if (entry_ && are_same_entry(*entry_, {plugin_.id(), plugin_.settings(), plugin_.policy})) {
    entry_.reset();
  }
  if (is_idle) {
    begin_check({});
    step_ = Step::checking_idle;
    return;
  }
  step_ = Step::copying;
  copy_old_code();
}

void Replacement::copy_old_code() {
  const std::string& path = plugin_.settings().path;
  const std::string at_path = library_identity(path);
  if (!plugin_.library_file || at_path == library_identity(*plugin_.library_file)) {
    return begin_check({});
  }
  if (plugin_.runs_kept_code()) {
    plugin_.kept_code->unproven_file = at_path;
    plugin_.kept_code->failure.clear();
    return begin_check({});
  }
  if (plugin_.library_file->bytes > largest_kept_code) {
    return begin_check(Error{BH_ERROR_TOO_LARGE, "it has more than 256 MiB"});
  }
  const auto kept =
      std::make_shared<KeptCode>(KeptCode{path, *plugin_.library_file, {}, nullptr, at_path});
  const auto fetched = [this, kept](Result<std::unique_ptr<os::CodeCopy>> copy) {
    if (!copy) {
      return begin_check(copy.error());
    }
    kept->copy = *std::move(copy);
    plugin_.kept_code = kept;
    begin_check({});
  };
  deadline_.start(plugin_.policy.start_timeout_ms);
  slots_.ask(
      SlotKind::process, 1, replacement_slots_wait_ms, [this, kept, fetched](Result<Slots> slot) {
        if (!slot || plugin_.stage() != Stage::running) {
          return begin_check(slot ? Error{BH_ERROR_UNAVAILABLE, "it has stopped"} : slot.error());
        }
        kept->slot = std::move(*slot);
        plugin_.remote()->fetch_code(kept->file.bytes, fetched);
      });
}

// An upgrade is worth trying even without the copy.
void Replacement::begin_check(const Result<void>& copied) {
  has_copied_ = copied;
  deadline_.stop();
  const ManifestSource::Entry entry{plugin_.id(),
                                    entry_ ? entry_->settings : before_.value().settings,
                                    entry_ ? entry_->policy : plugin_.policy};
  check_.emplace(supervisor_.manifests(), entry, ManifestSource::Purpose::upgrade,
                 StartQueue::Attempt::first, [this] { review(); });
  step_ = Step::checking;
  review();
}

Result<void> Replacement::judge(const ManifestSource::Answer& answer) const {
  const bool is_program = (entry_ ? entry_->settings : plugin_.settings()).program.has_value();
  if (const std::optional<Cause>& failure = answer.failure) {
    return refusal(failure->code == CauseCode::sandbox_failed   ? "its sandbox cannot be set up"
                   : is_program                                 ? "the new program does not start"
                   : failure->code != CauseCode::config_invalid ? "the new library does not load"
                   : entry_ ? "the new library refuses the new config"
                            : "the new library refuses the present config",
                   failure->error);
  }
  const Result<void> fits = supervisor_.check_fit(plugin_, entry_, *answer.manifest);
  return fits ? fits : refusal("the new library does not fit the other plugins", fits.error());
}

void Replacement::finish_check() {
  const std::optional<ManifestSource::Answer>& answer = check_.value().answer;
  if (!answer) {
    return;
  }
  if (const Result<void> verdict = judge(*answer); !verdict) {
    return end(verdict);
  }
  can_roll(*answer->manifest) ? begin_rolling() : begin_draining();
}

// If a call has started it meanwhile, it is upgraded as any that runs.
void Replacement::finish_idle_check() {
  const std::optional<ManifestSource::Answer>& answer = check_.value().answer;
  if (!answer) {
    return;
  }
  if (const Result<void> verdict = judge(*answer); !verdict) {
    return end(verdict);
  }
  if (plugin_.state() != ReportedState::idle || plugin_.stage() != Stage::unloaded) {
    check_.reset();
    before_.reset();
    step_ = Step::waiting;
    return review();
  }
  supervisor_.swap_settings(plugin_, entry_ ? entry_->settings : plugin_.settings(),
                            answer->manifest);
  plugin_.library_file = answer->file;
  plugin_.kept_code.reset();
  end({});
}

// Old and new instances serve side by side, so the other plugins must see no difference.
bool Replacement::can_roll(const Manifest& manifest) const {
  const auto as_planned = [](const PluginSettings& settings) {
    return std::tuple(std::tie(settings.needs, settings.wants, settings.shared, settings.bind,
                               settings.reserve, settings.limit),
                      descriptors_for_helpers(settings), settings.sandbox.has_value(),
                      settings.sandbox ? settings.sandbox->provides : std::vector<std::string>());
  };
  return plugin_.remote()->pool() != nullptr && are_same_for_plan(plugin_.manifest(), &manifest) &&
         (!entry_ || as_planned(entry_->settings) == as_planned(plugin_.settings()));
}

void Replacement::begin_rolling() {
  before_.value().sandbox = plugin_.sandbox;
  step_ = Step::rolling;
  plugin_.remote()->pool()->upgrade_in_turn(
      entry_.value_or(PluginConfig{plugin_.id(), plugin_.settings(), plugin_.policy}),
      [this](Result<InstancePool::Upgraded> outcome) {
        has_rolled_ = std::move(outcome);
        review();
      });
}

void Replacement::finish_rolling(const Result<InstancePool::Upgraded>& outcome) {
  if (!outcome) {
    plugin_.sandbox = before_.value().sandbox;
    return end(refusal("an instance could not be replaced", outcome.error()));
  }
  plugin_.adopt_upgrade(entry_ ? entry_->settings : plugin_.settings(), outcome->manifest);
  plugin_.library_file = outcome->file;
  end({});
}

void Replacement::begin_draining() {
  step_ = Step::draining;
  deadline_.start(plugin_.policy.stop_timeout_ms);
  review(); // this review begins the hold, and the next one goes on
}

void Replacement::begin_saving() {
  plugin_.cancel_when_all_answered(all_answered_);
  plugin_.module()->save([this](Result<Handover> handover) { saved(std::move(handover)); });
  step_ = Step::saving;
  deadline_.start(plugin_.policy.stop_timeout_ms);
}

// It may be called inside the plugin's own `save`, so the next step waits for a review.
void Replacement::saved(Result<Handover> handover) {
  const auto conclude = [this](Result<void> outcome) {
    has_saved_ = std::move(outcome);
    review();
  };
  if (!handover) {
    return conclude(handover.error());
  }
  handover_ = std::move(*handover);
  if (handover_.listeners.empty()) {
    return conclude({});
  }
  slots_.ask(SlotKind::process, static_cast<std::uint32_t>(handover_.listeners.size()),
             replacement_slots_wait_ms, [this, conclude](Result<Slots> slots) {
               if (slots) {
                 handover_.slots = std::move(*slots);
               }
               conclude(slots ? Result<void>() : slots.error());
             });
}

void Replacement::finish_saving(const Result<void>& outcome) {
  if (!outcome) {
    // Without a `save` it has no state that would be worth staying in the host for.
    if (!is_move() || plugin_.manifest()->save != nullptr) {
      return end(refusal("its state could not be saved", outcome.error()));
    }
    slots_.withdraw();
    plugin_.module()->cancel_save();
    handover_ = {};
  }
  deadline_.stop();
  step_ = Step::stopping;
  if (RemoteProcess* const process = plugin_.remote()) {
    process->keep();
  }
}

// The state is safe by now, so it does not matter how the old instance has ended.
void Replacement::bring_in_new() {
  old_ = plugin_.take_module();
  before_.value().sandbox = plugin_.sandbox;
  plugin_.clear_failure();
  if (entry_) {
    supervisor_.swap_settings(plugin_, entry_->settings, check_.value().answer.value().manifest);
    plugin_.policy.start_timeout_ms = entry_->policy.start_timeout_ms;
  }
  plugin_.tries_its_file = true;
  plugin_.handover = &handover_;
  step_ = Step::starting;
}

void Replacement::bring_back_old() {
  const Before& before = before_.value();
  plugin_.clear_failure();
  supervisor_.swap_settings(plugin_, before.settings, before.manifest);
  plugin_.sandbox = before.sandbox;
  restore_start_timeout();
  plugin_.tries_its_file = false;
  step_ = Step::starting_old;
}

// Unless a reload has changed it meanwhile.
void Replacement::restore_start_timeout() {
  if (entry_ && plugin_.policy.start_timeout_ms == entry_->policy.start_timeout_ms) {
    plugin_.policy.start_timeout_ms = before_.value().start_timeout_ms;
  }
}

bool Replacement::runs_old_file() const {
  const std::optional<bh_file_info>& old = before_.value().file;
  return !old || (plugin_.library_file &&
                  library_identity(*plugin_.library_file) == library_identity(*old));
}

void Replacement::watch_start(Progress progress) {
  if (plugin_.stage() == Stage::running) {
    // The old helper has gone, and there was no copy. So the new file has had a second chance.
    const bool is_new_after_all = step_ == Step::starting_old && !entry_ && !runs_old_file();
    return end(is_new_after_all ? Result<void>() : std::move(outcome_));
  }
  if (progress != Progress::down) {
    return;
  }
  const Cause why =
      plugin_.explain().value_or(Cause{CauseCode::start_failed,
                                       CausePhase::plan,
                                       {BH_ERROR_UNAVAILABLE, "what it needs is not up"}});
  if (is_move() || step_ == Step::starting_old || is_stuck(plugin_.stage())) {
    end(Error{why.error.status,
              fmt::format("{} could not start again: {}", plugin_.id(), why.error.reason),
              why.error.fix});
  } else if (plugin_.stage() == Stage::unloaded) {
    plugin_.load(make_failing_module(plugin_, why));
  } else {
    plugin_.fail(why);
  }
}

void Replacement::deadline_passed() {
  review();
  const std::string limit = duration_text(plugin_.policy.stop_timeout_ms);
  if (step_ == Step::copying) {
    slots_.withdraw();
    plugin_.remote()->cancel_fetch();
    begin_check(Error{BH_ERROR_TIMEOUT, "its helper did not send it in time"});
  } else if (step_ == Step::saving) {
    has_saved_ =
        Error{BH_ERROR_TIMEOUT, "it did not answer within " + limit, "raise its `stop_timeout`"};
  } else if (!is_move()) {
    end(refusal(
        "calls to it are still under way",
        {BH_ERROR_TIMEOUT, "they did not end within " + limit,
         "raise its `stop_timeout`; or restart it, if a caller keeps a stream to it open"}));
  } else if (plugin_.stage() == Stage::running) {
    begin_saving(); // it does harm, so a stream that stays open must not keep it in the host
  }
}

bool Replacement::falls_back() {
  if (is_move() || (step_ != Step::starting && step_ != Step::starting_old)) {
    return false;
  }
  const Error& why = plugin_.cause()->error;
  if (step_ == Step::starting) {
    outcome_ = refusal("the new version did not start", why);
    step_ = Step::going_back;
    return true;
  }
  end(Error{why.status, "neither the new nor the old version could be started: " + why.reason,
            why.fix});
  return false;
}

std::unique_ptr<Module> Replacement::take_module() {
  return step_ == Step::starting_old && kept_process() != nullptr ? std::move(old_) : nullptr;
}

void Replacement::end(Result<void> outcome) {
  if (step_ == Step::copying) {
    plugin_.remote()->cancel_fetch();
  } else if (step_ == Step::rolling && !has_rolled_) {
    plugin_.remote()->pool()->call_off_upgrade();
  } else if (step_ == Step::saving) {
    plugin_.module()->cancel_save();
  }
  plugin_.cancel_when_all_answered(all_answered_);
  if (entry_ && outcome) {
    supervisor_.set_policy(plugin_, entry_->policy);
  } else if (entry_ && step_ >= Step::starting) {
    restore_start_timeout();
    if (!plugin_.next_settings) {
      plugin_.next_settings = std::make_unique<PluginSettings>(before_.value().settings);
    }
  }
  if (plugin_.next_settings && *plugin_.next_settings == plugin_.settings()) {
    plugin_.next_settings.reset();
  }
  deadline_.stop();
  slots_.withdraw();
  if (check_) {
    check_->call_off();
  }
  outcome_ = std::move(outcome);
  step_ = Step::ending;
  plugin_.handover = nullptr;
  handover_ = {};
  if (RemoteProcess* const process = kept_process()) {
    process->end_kept([this] { review(); });
  }
}

void Replacement::report_outcome() {
  Result<void> result = outcome_;
  if (!result && !has_copied_) {
    result = Error{
        result.status(),
        fmt::format(
            "{}; its next restart will load the new file, since the old code could not be kept: {}",
            result.error().reason, has_copied_.error().reason),
        result.error().fix};
  }
  if (!result && is_move()) {
    plugin_.journal().add(BH_LOG_ERROR, "move_failed", plugin_.id(), result.error().reason);
  } else if (!result) {
    plugin_.journal().add(BH_LOG_ERROR, "upgrade_failed", plugin_.id(), result.error().reason);
  } else if (!is_move()) {
    plugin_.journal().add(BH_LOG_INFO, "upgraded", plugin_.id(),
                          fmt::format("upgraded from version {} to {}",
                                      before_.value().manifest->version,
                                      plugin_.manifest()->version));
    plugin_.announce_description();
  }
  supervisor_.changes().finish(change_, plugin_, std::move(result));
}

void Replacement::kill_helper() noexcept {
  if (RemoteProcess* const process = kept_process()) {
    process->kill();
  }
}

Result<void> check_upgrade(const PluginNode& plugin, const std::optional<PluginConfig>& entry) {
  const std::string& id = plugin.id();
  if (plugin.off()) {
    return nothing_to_upgrade(plugin);
  }
  if (!plugin.placement.is_in_helper()) {
    return Error{
        BH_ERROR_UNSUPPORTED,
        fmt::format(
            "{} runs in the host's process, where its old code stays loaded until the host ends",
            id),
        "give it `isolation: process` and reload, which loads the new library in a helper"};
  }
  if (entry && !entry->settings.isolated() &&
      entry->settings.isolation != plugin.settings().isolation) {
    return Error{BH_ERROR_UNSUPPORTED, fmt::format("the new entry of {} does not isolate it", id),
                 "keep `isolation: process`, or reload in place of the upgrade"};
  }
  return {};
}

Error nothing_to_upgrade(const PluginNode& plugin) {
  if (plugin.off()) {
    // Code that the host's own process has loaded stays there.
    const char* const enable = plugin.settings().isolated() || plugin.placement.is_in_helper()
                                   ? "enable it, which loads the new library too"
                                   : "enable it";
    return {BH_ERROR_STATE,
            fmt::format("{} is disabled, so it has nothing to hand over", plugin.id()),
            plugin.policy.disabled ? enable : "boot without safe mode"};
  }
  return {BH_ERROR_STATE,
          fmt::format("{} does not run, so it has nothing to hand over", plugin.id()),
          "restart it, which loads the new library too"};
}

} // namespace bulkhead
