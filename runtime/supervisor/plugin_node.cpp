#include "supervisor/plugin_node.hpp"

#include <bulkhead/ext/description.h>
#include <fmt/format.h>

#include "supervisor/manifest/library_identity.hpp"
#include "supervisor/supervisor.hpp"
#include "text/words.hpp"

namespace bulkhead {

Wish PluginNode::wish() const {
  if (policy.disabled || membership != Membership::listed) {
    return Wish::off;
  }
  // Anything else waits for the end of a replacement.
  const Replacement* const under_way = replacement();
  const bool restarts =
      under_way != nullptr ? under_way->wants_old_stopped() : starts_anew_ || next_settings;
  return restarts ? Wish::restart : Wish::run;
}

Replacement* PluginNode::replacement() {
  return !replacements_.empty() && replacements_.front().has_begun() ? &replacements_.front()
                                                                     : nullptr;
}

const Replacement* PluginNode::replacement() const {
  return !replacements_.empty() && replacements_.front().has_begun() ? &replacements_.front()
                                                                     : nullptr;
}

const PluginSettings& PluginNode::entry_settings() const {
  if (next_settings) {
    return *next_settings;
  }
  return replacement() != nullptr ? replacement()->settled_settings() : settings();
}

PluginNode::SharedState PluginNode::share_state() {
  if (!shared_state_) {
    shared_state_ = std::make_shared<std::atomic<ReportedState>>(state());
  }
  return shared_state_;
}

bool PluginNode::runs_kept_code() const {
  return kept_code && library_file &&
         library_identity(*library_file) == library_identity(kept_code->file);
}

std::optional<Cause> PluginNode::explain() const {
  if (membership == Membership::left_out_by_safe_mode && !policy.disabled) {
    return Cause{
        CauseCode::safe_mode,
        CausePhase::plan,
        {BH_ERROR_STATE, "safe mode starts only the required plugins", "boot without safe mode"}};
  }
  if (off() && !is_stuck(stage())) {
    return std::nullopt;
  }
  const bool loops = setbacks && setbacks->is_in_crash_loop() && !has_failed_for_good(stage());
  if (cause()) {
    return loops && setback() != Setback::none ? setbacks->as_crash_loop(*cause()) : cause().copy();
  }
  if (plan_error) {
    return plan_error.copy();
  }
  std::optional<Cause> why;
  if (loops && (stage() == Stage::running || setback() != Setback::none)) {
    why = setbacks->describe_crash_loop();
  } else if (self_report.degraded) {
    why = Cause{CauseCode::reduced_function, CausePhase::run, *self_report.degraded};
  }
  const std::optional<Cause> kept = explain_kept_code();
  if (why && kept) {
    append_to_first_line(why->error.reason, "; also, " + kept->error.reason);
  }
  return why ? why : kept;
}

// While an upgrade is under way, nothing has failed yet.
std::optional<Cause> PluginNode::explain_kept_code() const {
  if (stage() != Stage::running || !runs_kept_code() || replacement() != nullptr ||
      library_identity(kept_code->path) == library_identity(kept_code->file)) {
    return std::nullopt;
  }
  const std::string& path = kept_code->path;
  return Cause{CauseCode::kept_code,
               CausePhase::run,
               {BH_ERROR_FAILED,
                "it runs a copy of its earlier code, which the next boot will not have, since " +
                    (kept_code->failure.empty()
                         ? fmt::format("the upgrade to {} failed", path)
                         : fmt::format("the file at {} failed: {}", path, kept_code->failure)),
                fmt::format("put a library that works at {}, and upgrade the plugin", path)}};
}

Hold PluginNode::hold() const {
  if (availability() != Availability::up) {
    return Hold::none;
  }
  if (replacement() != nullptr && replacement()->keeps_it_available()) {
    return Hold::replacement;
  }
  if (demand_ == Demand::starting || demand_ == Demand::ending) {
    return Hold::demand;
  }
  return policy.holds_calls() && !is_on_probation_ ? Hold::restart : Hold::none;
}

// A start on demand and a replacement end in bounded time, and their holds with them.
void PluginNode::set_holding(bool holding) {
  if (!holding) {
    return offers().end_hold();
  }
  const bool is_limited = hold() == Hold::restart && !awaits_demand();
  offers().hold(manifest(), is_limited ? policy.hold_calls_ms : BH_FOREVER,
                [this] { supervisor_.demand(*this); });
}

void PluginNode::harm_detected(std::string_view what) {
  if (settings().isolation == Isolation::automatic && !placement.is_in_helper()) {
    supervisor_.move_to_helper(*this, what);
  }
}

void PluginNode::description_changed() {
  if (settings().program && policy.starts_on_demand) {
    supervisor_.manifests().update({id(), settings(), policy}, *manifest());
  }
  announce_description();
  supervisor_.review(*this); // for the report
}

void PluginNode::announce_description() {
  parts().events.announce(BH_TOPIC_DESCRIBED, number(), [this] { return bh::map({{"id", id()}}); });
}

void PluginNode::teardown_began() {
  parts().events.announce(BH_TOPIC_ENDED, number(), [this] { return bh::map({{"id", id()}}); });
}

Plugin::AfterFailure PluginNode::after_failure() {
  if (replacement() != nullptr && replacement()->falls_back()) {
    return AfterFailure::again_at_once;
  }
  return supervisor_.is_dry_run() ? AfterFailure::nothing : AfterFailure::policy_decides;
}

Setbacks& PluginNode::note_setback() {
  if (!setbacks) {
    setbacks = std::make_unique<Setbacks>(loop().timers(), [this] { supervisor_.review(*this); });
  }
  return *setbacks;
}

void PluginNode::will_restart(std::uint32_t delay_ms, std::uint32_t time_left_ms) {
  if (std::exchange(tries_its_file, false) && kept_code) {
    const std::string& reason = cause()->error.reason;
    kept_code->failure = reason.substr(0, reason.find('\n'));
  }
  note_setback().failed(cause()->error, delay_ms, time_left_ms);
}

void PluginNode::changed(Stage before) {
  if (stage() == Stage::running && before != Stage::running) {
    demand_ = Demand::met;
    tries_its_file = false;
  }
  if (stage() != before && (before == Stage::loading || before == Stage::starting)) {
    turn_.reset();
  }
  if (stage() == Stage::failed && before != Stage::failed) {
    journal().add(BH_LOG_ERROR, "plugin_failed", id(), cause()->error.reason);
  }
  if (before == Stage::loading && stage() != Stage::loading) {
    supervisor_.manifest_arrived(*this);
  }
  supervisor_.review(*this);
}

} // namespace bulkhead
