#include "supervisor/change/upgrade.hpp"

#include <fmt/format.h>

#include "supervisor/placement/placement.hpp"
#include "text/quantities.hpp"

namespace bulkhead {

// Loads the new library beside the running plugin, with the same entry, and starts nothing.
class Upgrade::Trial final : public Plugin {
public:
  Trial(const PluginNode& model, Isolator& isolator, const std::function<void()>& review)
      : Plugin(model.parts(), {model.id(), model.settings(), model.policy}), isolator_(isolator),
        review_(review) {
    is_trial_ = true;
    policy.restart = Restart::never;
  }

  // Only a retryable failure, such as a lack of descriptors, leaves it unloaded again.
  void load_if_due() {
    if (stage() == Stage::unloaded) {
      load(isolator_.make_isolated_module(*this));
    }
  }

private:
  void changed(Stage) override { review_(); }

  Isolator& isolator_;
  const std::function<void()>& review_;
};

Upgrade::Upgrade(PluginNode& plugin, Isolator& isolator, Hooks hooks)
    : plugin_(plugin), hooks_(std::move(hooks)),
      trial_(std::make_unique<Trial>(plugin, isolator, hooks_.review)),
      old_file_(plugin.library_file), old_version_(plugin.manifest()->version),
      deadline_(plugin.loop().timers(), [this] { deadline_passed(); }) {}

Upgrade::~Upgrade() = default;

bool Upgrade::advance(bool shutting_down) {
  Step before{};
  do {
    before = step_;
    take_step(shutting_down);
  } while (step_ != before);
  if (step_ != Step::ending || (old_ && old_->has_kept_process()) ||
      !is_unloaded(trial_->stage())) {
    return false;
  }
  if (outcome_) {
    plugin_.journal().add(
        BH_LOG_INFO, "upgraded", plugin_.id(),
        fmt::format("upgraded from version {} to {}", old_version_, trial_->manifest()->version));
  } else {
    plugin_.journal().add(BH_LOG_ERROR, "upgrade_failed", plugin_.id(), outcome_.error().reason);
  }
  hooks_.done(std::move(outcome_));
  return true;
}

void Upgrade::take_step(bool shutting_down) {
  const Stage stage = plugin_.stage();
  if (step_ == Step::stopping && stage == Stage::unloaded) {
    old_ = plugin_.take_module();
    plugin_.handover = &handover_;
    step_ = Step::starting;
  } else if (step_ == Step::stopping && !has_failed_for_good(stage) &&
             stage != Stage::backing_off) {
    // Its stop has deadlines, and only then can its helper be ended.
  } else if (step_ == Step::ending) {
    trial_->stop();
  } else if (shutting_down || plugin_.off() || plugin_.next_settings) {
    end(Error{BH_ERROR_CANCELLED, shutting_down ? "the host began to stop during the upgrade"
                                                : "the plugin's entry changed during the upgrade"});
  } else if (step_ >= Step::stopping) {
    watch_start();
  } else if (stage != Stage::running || plugin_.restart_requested) {
    end(Error{BH_ERROR_UNAVAILABLE, plugin_.id() + " stopped during the upgrade",
              "see the report for why"});
  } else if (step_ == Step::checking) {
    finish_check();
  } else if (step_ == Step::draining && plugin_.held_calls() != nullptr) {
    begin_saving();
  }
}

Error Upgrade::refusal(std::string_view what, const Error& why) const {
  return {why.status,
          fmt::format("{}, so the old version of {} goes on: {}", what, plugin_.id(), why.reason),
          why.fix};
}

void Upgrade::finish_check() {
  trial_->load_if_due();
  if (has_failed_for_good(trial_->stage())) {
    const Cause& cause = trial_->cause().value();
    return end(refusal(cause.code == CauseCode::config_invalid
                           ? "the new library refuses the present config"
                           : "the new library does not load",
                       cause.error));
  }
  if (trial_->stage() != Stage::loaded) {
    return;
  }
  trial_->stop();
  if (const Result<void> fits = hooks_.check_graph(*trial_->manifest()); !fits) {
    return end(refusal("the new library does not fit the other plugins", fits.error()));
  }
  step_ = Step::draining;
  deadline_.start(plugin_.policy.stop_timeout_ms);
  hooks_.review(); // this review begins the hold, and the next one goes on
}

void Upgrade::begin_saving() {
  if (plugin_.has_unanswered_calls()) {
    plugin_.when_all_answered(all_answered_);
    return;
  }
  step_ = Step::saving;
  deadline_.start(plugin_.policy.stop_timeout_ms);
  plugin_.module()->save([this](Result<Handover> handover) { saved(std::move(handover)); });
}

void Upgrade::saved(Result<Handover> handover) {
  hooks_.review();
  if (!handover) {
    return end(refusal("its state could not be saved", handover.error()));
  }
  deadline_.stop();
  handover_ = std::move(*handover);
  step_ = Step::stopping;
  plugin_.module()->keep_process();
  plugin_.restart_requested = true;
}

void Upgrade::watch_start() {
  const Stage stage = plugin_.stage();
  if (stage == Stage::running) {
    if (step_ == Step::falling_back) {
      plugin_.library_file = old_file_;
    }
    end(std::move(outcome_));
  } else if (has_failed_for_good(stage) || step_ == Step::stopping) {
    const std::string why = plugin_.cause() ? ": " + plugin_.cause()->error.reason : "";
    end(Error{BH_ERROR_FAILED, "the old version failed as it stopped" + why});
  } else if (!deadline_.running() && (stage == Stage::loaded || stage == Stage::unloaded)) {
    // Loading and starting have their own deadline. This one is for a wait for the plan.
    deadline_.start(plugin_.policy.start_timeout_ms);
  } else if (stage != Stage::loaded && stage != Stage::unloaded) {
    deadline_.stop();
  }
}

void Upgrade::deadline_passed() {
  hooks_.review();
  const std::string limit = duration_text(plugin_.policy.stop_timeout_ms);
  if (step_ == Step::draining) {
    end(refusal(
        "calls to it are still under way",
        {BH_ERROR_TIMEOUT, "they did not end within " + limit,
         "raise its `stop_timeout`; or restart it, if a caller keeps a stream to it open"}));
  } else if (step_ == Step::saving) {
    end(refusal(
        "its state could not be saved",
        {BH_ERROR_TIMEOUT, "it did not answer within " + limit, "raise its `stop_timeout`"}));
  } else if (step_ == Step::starting && plugin_.stage() == Stage::loaded) {
    plugin_.fail(
        plugin_.plan_error.value_or(Cause{CauseCode::start_timeout,
                                          CausePhase::plan,
                                          {BH_ERROR_TIMEOUT, "what it needs was not up in time"}}));
  } else if (plugin_.stage() == Stage::loaded || plugin_.stage() == Stage::unloaded) {
    end(Error{BH_ERROR_TIMEOUT, plugin_.id() + " could not start again", "see the report for why"});
  }
}

bool Upgrade::falls_back() {
  if (step_ != Step::starting && step_ != Step::falling_back) {
    return false;
  }
  const Error& why = plugin_.cause().value().error;
  if (step_ == Step::starting && old_ && old_->has_kept_process()) {
    outcome_ = refusal("the new version did not start", why);
    step_ = Step::falling_back;
    return true;
  }
  end(Error{why.status, "neither the new nor the old version could be started: " + why.reason,
            why.fix});
  return false;
}

std::unique_ptr<Module> Upgrade::take_module() {
  if (step_ != Step::falling_back) {
    return nullptr;
  }
  if (old_ && old_->has_kept_process()) {
    return std::move(old_);
  }
  // The old code has had its one attempt, so this one loads the new library again.
  step_ = Step::starting;
  outcome_ = {};
  return nullptr;
}

void Upgrade::end(Result<void> outcome) {
  if (step_ == Step::saving) {
    plugin_.module()->go_on();
  }
  plugin_.cancel_when_all_answered(all_answered_);
  deadline_.stop();
  outcome_ = std::move(outcome);
  step_ = Step::ending;
  plugin_.handover = nullptr;
  handover_ = {};
  if (old_ && old_->has_kept_process()) {
    old_->end_kept_process(hooks_.review);
  }
}

void Upgrade::kill_helpers() noexcept {
  for (Module* const module : {old_.get(), trial_->module()}) {
    if (module != nullptr) {
      module->kill();
    }
  }
}

} // namespace bulkhead
