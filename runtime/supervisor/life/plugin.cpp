#include "supervisor/life/plugin.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "os/file.hpp"
#include "services/lent_files.hpp"
#include "supervisor/manifest/settings_check.hpp"
#include "supervisor/placement/crash_guard.hpp"
#include "text/quantities.hpp"
#include "text/words.hpp"

namespace bulkhead {
namespace {

constexpr std::uint32_t default_descriptor_limit = 64;
constexpr std::uint32_t descriptor_limit_of_programs = 1024; // what they get from a shell
constexpr std::uint32_t largest_file_allowance = 64;         // more might not fit a helper's socket
constexpr std::uint32_t first_retry_ms = 10;
constexpr std::uint32_t longest_retry_ms = 500;
constexpr std::uint32_t longest_restart_delay_ms = 30'000;

// After this long, a plugin's earlier restarts no longer count against it.
constexpr std::uint64_t recovered_after_ns = 60'000 * ns_per_ms;

// A start's deadline is waited for in this many parts, to notice when the host was suspended.
constexpr std::uint32_t parts_of_a_start = 10;
constexpr std::uint64_t usual_lateness_ns = 20 * ns_per_ms;

constexpr std::uint32_t longest_grace_ms = 1000;
constexpr std::uint32_t part_of_a_drain_ms = 50;

// For what a teardown waits for from the system, such as the end of a process that it has killed.
constexpr std::uint32_t extra_teardown_ms = 5000;

std::uint32_t doubled(std::uint32_t first, std::uint32_t times, std::uint32_t most) {
  return static_cast<std::uint32_t>(
      std::min<std::uint64_t>(std::uint64_t{first} << std::min(times, 24U), std::max(first, most)));
}

// What the plugin has concealed applies only to its own words. Those are all of an error that it
// gave. In a cause that the runtime found, they are the further lines, which quote its output.
Error without_secrets(const Log& log, const std::string& id, CauseCode code, Error error) {
  if (code == CauseCode::create_failed || code == CauseCode::start_failed ||
      code == CauseCode::gave_up) {
    return log.redact(std::move(error), id);
  }
  const std::string reason = log.redact(error.reason);
  std::size_t end = reason.find('\n');
  error.reason = reason.substr(0, end);
  while (end != std::string::npos) {
    const std::size_t begin = std::exchange(end, reason.find('\n', end + 1));
    error.reason += log.redact(std::string_view(reason).substr(begin, end - begin), id);
  }
  error.fix = log.redact(error.fix);
  return error;
}

Manifest described_as(Manifest manifest, std::string version, PluginDescription description) {
  manifest.version = std::move(version);
  manifest.description = std::move(description);
  manifest.is_provisional = false;
  return manifest;
}

} // namespace

Plugin::Plugin(const PluginParts& parts, PluginConfig&& config, Side side)
    : LocalParty(parts.shared, std::move(config.id), this), policy(std::move(config.policy)),
      parts_(parts), side_(side), settings_(std::move(config.settings)),
      deadline_(loop().timers(), [this] { deadline_timer_fired(); }) {}

Plugin::Plugin(Plugin& pool, PluginConfig&& config) : Plugin(pool.parts_, std::move(config)) {
  reported_ = &pool;
}

void Plugin::adopt_upgrade(PluginSettings settings, SharedManifest manifest) {
  settings_ = std::move(settings);
  adopt_manifest(std::move(manifest));
}

void Plugin::reconfigure(PluginSettings settings) {
  sandbox = {};
  settings_ = std::move(settings);
  adopt_manifest(nullptr);
  clear_failure();
}

// A program keeps its last description until it gives another.
void Plugin::adopt_manifest(SharedManifest manifest) {
  if (manifest && manifest->is_provisional && manifest_ && !manifest_->is_provisional) {
    manifest = share(described_as(*manifest, manifest_->version, manifest_->description));
  }
  manifest_edition_ += are_same_for_plan(manifest_.get(), manifest.get()) ? 0 : 1;
  manifest_ = std::move(manifest);
}

Result<void> Plugin::describe(std::string version, PluginDescription description) {
  description.config = manifest_->description.config;
  description.grants = manifest_->description.grants;
  if (!manifest_->is_provisional && version == manifest_->version &&
      description == manifest_->description) {
    return {};
  }
  for (const ServiceDescription& service : description.services) {
    if (std::ranges::count(manifest_->provides, service.name, &Provided::name) == 0) {
      return Error{BH_ERROR_NOT_FOUND,
                   fmt::format("its manifest does not provide `{:.80}`", service.name)};
    }
  }
  if (Result<void> sound = is_pool_member() ? reported_->describe(version, description)
                                            : check_description(description);
      !sound) {
    return sound;
  }
  manifest_ = share(described_as(*manifest_, std::move(version), std::move(description)));
  module_->described(*manifest_);
  description_changed();
  return {};
}

void Plugin::clear_failure() {
  cause_.reset();
  recent_restarts_ = retries_ = 0;
  give_up_ns_ = 0;
  if (stage_ == Stage::failed) {
    take(Trigger::clear_failure);
  }
}

std::uint32_t Plugin::wanted_reserve() const {
  // What the config says wins, also over the other of the manifest's two numbers.
  return settings_.reserve.value_or(
      std::min(manifest_ ? manifest_->reserve : 0, settings_.limit.value_or(UINT32_MAX)));
}

std::uint32_t Plugin::wanted_limit() const {
  const bool stated = manifest_ && manifest_->limit != 0;
  const std::uint32_t usual =
      settings_.program ? descriptor_limit_of_programs : default_descriptor_limit;
  return settings_.limit.value_or(std::max(stated ? manifest_->limit : usual, wanted_reserve()));
}

void Plugin::take(Trigger trigger, std::uint32_t deadline_ms) {
  const Stage before = std::exchange(stage_, next_stage(stage_, trigger).value());
  // The teardown of a start that failed is part of that start.
  if (!is_closing(stage_) && !is_stuck(stage_)) {
    crash_guarded = (stage_ == Stage::loading || stage_ == Stage::starting) && remote() == nullptr;
  }
  if (before == Stage::draining) {
    queue.cancel_after_waiting_tasks();
    cancel_when_all_answered(drained_);
    drained_.unlink();
  }
  if (before == Stage::starting) {
    inherited_state.reset();
  }
  set_deadline(deadline_ms);
  try {
    if (jobs_ != 0) {
      count_jobs(0);
    }
  } catch (const std::bad_alloc&) {
    // The crash guard goes without this note.
  }
  changed(before);
}

void Plugin::set_deadline(std::uint32_t deadline_ms) {
  if (stage_ != Stage::draining && (side_ == Side::helper || deadline_ms == BH_FOREVER)) {
    return deadline_.stop();
  }
  if (stage_ == Stage::loading || stage_ == Stage::starting) {
    deadline_ms = std::min(deadline_ms, std::max(policy.start_timeout_ms / parts_of_a_start, 1U));
  }
  if (stage_ == Stage::draining) {
    drain_left_ms_ = deadline_ms;
    deadline_ms =
        deadline_ms == BH_FOREVER ? BH_FOREVER : std::min(deadline_ms, part_of_a_drain_ms);
  }
  deadline_.start(deadline_ms);
  timer_due_ns_ = deadline_.due_ns();
  used_at_timer_start_ns_ = queue.used_ns();
}

void Plugin::deadline_timer_fired() try {
  // A timer that is late, and not through the plugin's own callbacks, means that the host was
  // suspended or kept by another. The plugin could not start meanwhile, so it gets that time back.
  const std::uint64_t expected_ns = timer_due_ns_ + queue.used_ns() - used_at_timer_start_ns_;
  if (const std::uint64_t now = loop().now_ns();
      give_up_ns_ != 0 && now > expected_ns + usual_lateness_ns) {
    give_up_ns_ += now - expected_ns;
  }
  if ((stage_ == Stage::loading || stage_ == Stage::starting) && start_time_left_ms() != 0) {
    return set_deadline(start_time_left_ms());
  }
  // Nor could it answer its calls, so a part of a drain counts no longer for being late.
  const std::uint64_t drained_ms = std::max<std::uint64_t>(
      part_of_a_drain_ms, (queue.used_ns() - used_at_timer_start_ns_) / ns_per_ms);
  if (stage_ == Stage::draining && drain_left_ms_ > drained_ms) {
    return set_deadline(drain_left_ms_ - static_cast<std::uint32_t>(drained_ms));
  }
  deadline_passed();
} catch (const std::bad_alloc&) {
  if (!deadline_.running() && !is_unloaded(stage_) && !is_stuck(stage_)) {
    deadline_.start(1);
  }
  throw;
}

std::uint32_t Plugin::grace_ms() const {
  return std::min(policy.stop_timeout_ms / 4, longest_grace_ms);
}

void Plugin::entering_guarded_callback() {
  parts_.crash_guard.entering(*this,
                              stage_ == Stage::loading ? CausePhase::load : CausePhase::start);
}

void Plugin::left_guarded_callback() {
  parts_.crash_guard.left();
}

void Plugin::count_jobs(int change) {
  jobs_ += change;
  parts_.crash_guard.note_jobs(*this, crash_guarded && jobs_ != 0);
}

bool Plugin::can_use(std::string_view service, std::uint32_t version) const {
  return !manifest_ || std::ranges::all_of(manifest_->needs, [&](const Need& need) {
    return need.service != service || need.allows(version);
  });
}

// What is left of `start_timeout`, which covers an attempt and all its retries.
std::uint32_t Plugin::start_time_left_ms() {
  const std::uint64_t now = loop().now_ns();
  if (give_up_ns_ == 0) {
    give_up_ns_ = now + policy.start_timeout_ms * ns_per_ms;
    if (start_began_ns == 0 && stage_ == Stage::loaded) {
      start_began_ns = now;
    }
  }
  return give_up_ns_ > now
             ? static_cast<std::uint32_t>((give_up_ns_ - now + ns_per_ms - 1) / ns_per_ms)
             : 0;
}

// Most loads and starts end at once, and need no timer.
template <class Step> void Plugin::take_first_step(Trigger trigger, Step step) {
  const Stage entered = next_stage(stage_, trigger).value();
  const auto keep_deadline = [&] {
    if (stage_ == entered) {
      set_deadline(start_time_left_ms());
    }
  };
  try {
    take(trigger);
    step();
  } catch (const std::bad_alloc&) {
    keep_deadline();
    throw;
  }
  keep_deadline();
}

void Plugin::load(std::unique_ptr<Module> module) {
  module_ = std::move(module);
  library_file = module_->earlier_file();
  keeps_credentials = false;
  if (!library_file && !settings_.path.empty()) {
    if (const Result<bh_file_info> file = os::stat_path({nullptr, settings_.path.c_str()})) {
      library_file = *file;
    }
  }
  take_first_step(Trigger::load, [this] { module_->load(); });
}

void Plugin::loaded(Result<SharedManifest> manifest) {
  const bool is_checked = side_ != Side::helper && !is_pool_member();
  if (manifest && is_checked) {
    if (const Result<void> sound = check_description((*manifest)->description); !sound) {
      manifest = sound.error();
    }
  }
  if (!manifest) {
    return fail({CauseCode::load_failed, CausePhase::load, manifest.error()});
  }
  adopt_manifest(std::move(*manifest));
  if (library_file && remote() == nullptr && side_ != Side::helper && settings_.sha256.empty()) {
    library_file = parts_.libraries.add(settings_.path, *library_file, id());
  }
  if (is_checked) {
    if (const Result<void> fits =
            check_settings(manifest_->description, id(), settings_.config, policy);
        !fits) {
      return fail({CauseCode::config_invalid, CausePhase::config, fits.error()});
    }
  }
  // The wait for what it needs does not count against its first start.
  if (retries_ == 0 || cause_->phase == CausePhase::load) {
    give_up_ns_ = 0;
  }
  take(Trigger::succeed);
}

void Plugin::start() {
  // A helper refuses its plugin at the limit. The host's side has handles of its own, and lags
  // behind, so its limit only guards against a helper that is broken.
  max_handles = (remote() != nullptr ? 2 : 1) * BH_MAX_HANDLES;
  max_jobs = settings_.max_jobs;
  max_children = settings_.max_children;
  code_is_in_host = remote() == nullptr;
  passes_files_on = !code_is_in_host;
  file_allowance = std::clamp(wanted_limit() / 2, 1U, largest_file_allowance);
  is_audited_closely = settings_.isolation == Isolation::automatic && code_is_in_host;
  Bindings bindings;
  for (const auto& [service, provider] : settings_.bind) {
    bindings.emplace_back(service, fmt::format("{}@{}", service, provider));
  }
  set_bindings(std::move(bindings));
  open();
  // Only now: a manifest alone is a request, and a start shows that the plan has accepted it.
  // A file's name in a folder is not the user's word either.
  keeps_credentials = (!policy.discovered || policy.has_entry) &&
                      std::ranges::count(manifest_->provides, "credentials", &Provided::name) != 0;
  start_time_left_ms(); // the time that its first callbacks take does count
  take_first_step(Trigger::start, [this] { create_and_start(); });
}

void Plugin::create_and_start() {
  const SharedManifest manifest = manifest_; // the instance may describe itself anew
  const Result<void*> created = module_->create(*manifest);
  if (!created) {
    return fail({CauseCode::create_failed, CausePhase::create, created.error()});
  }
  self_ = *created;
  if (stage_ != Stage::starting) {
    return; // it gave up in `create`
  }
  if (manifest_->start == nullptr) {
    return become_running();
  }
  add(hook_request_);
  enter([this] { manifest_->start(self_, context(), hook_request_.handle()); });
}

void Plugin::hook_answered(const Result<View>& value) {
  if (stage_ == Stage::starting) {
    return value ? become_running()
                 : fail({CauseCode::start_failed, CausePhase::start, value.error()});
  }
  if (!value) {
    journal().add(BH_LOG_WARNING, "stop_failed", id(), value.error().reason);
  }
  begin_closing(value ? Trigger::succeed : Trigger::fail);
}

void Plugin::become_running() {
  if (!is_pool_member() && side_ != Side::trial) {
    offers_.offer(*manifest_, self_);
  }
  running_since_ns_ = loop().now_ns();
  if (start_ended_ns == 0) {
    start_ended_ns = running_since_ns_;
  }
  cause_.reset();
  retries_ = 0;
  give_up_ns_ = 0;
  take(Trigger::succeed);
}

void Plugin::ask_for_state(Request& request) {
  if (manifest_->save == nullptr) {
    return request.answer(View());
  }
  add(request);
  enter([&] { manifest_->save(self_, context(), request.handle()); });
}

void Plugin::gave_up(Error error) {
  if (stage_ == Stage::starting) {
    fail({CauseCode::start_failed, CausePhase::start, std::move(error)});
  } else if (is_live(stage_) && !is_closing(stage_)) {
    fail({CauseCode::gave_up, CausePhase::run, std::move(error)});
  } else {
    log().write(BH_LOG_WARNING, id(), error.reason);
  }
}

void Plugin::fail(Cause cause) {
  if (!next_stage(stage_, Trigger::fail)) {
    return; // the first cause counts
  }
  if (is_stopping(stage_)) {
    return hook_answered(cause.error);
  }
  if (cause.error.reason.empty()) {
    cause.error.reason =
        fmt::format("it failed in its {} phase, and gave no reason", name_of(cause.phase));
  }
  // A secret that a bh_error has cut short is recognised only while nothing follows it.
  cause.error = without_secrets(log(), id(), cause.code, std::move(cause.error));
  if (cause.code != CauseCode::limit_exceeded && cause.code != CauseCode::sandbox_failed) {
    reported_->sandbox.add_denials_to(cause.error);
  }
  keep_evidence(cause);
  cause_ = std::move(cause);
  if (next_stage(stage_, Trigger::fail) != Stage::failing) {
    return begin_closing(Trigger::fail);
  }
  if (loop().now_ns() - running_since_ns_ >= recovered_after_ns) {
    recent_restarts_ = 0;
  }
  about_to_fail();
  offers_.withdraw();
  stop_serving();
  take(Trigger::fail);
}

void Plugin::keep_evidence(const Cause& cause) {
  static constexpr std::array ends_of_a_helper{
      CauseCode::crashed,     CauseCode::exited,         CauseCode::heartbeat_missed,
      CauseCode::bad_message, CauseCode::limit_exceeded, CauseCode::abandoned_job,
      CauseCode::call_timeout};
  if (std::ranges::count(ends_of_a_helper, cause.code) != 0) {
    reported_->last_crash = Crash{cause, loop().now_ns()};
  }
}

void Plugin::stop() {
  const std::optional<Stage> next = next_stage(stage_, Trigger::stop);
  if (next == Stage::draining) {
    drain();
  } else if (next == Stage::stopping_after_failure) {
    call_stop(Trigger::stop);
  } else if (next == Stage::closing) {
    clear_failure();
    begin_closing(Trigger::stop);
  } else if (next) {
    clear_failure();
    take(Trigger::stop);
  }
}

// If new calls are held, no call is to be lost, so those that it has begun may end too.
void Plugin::drain() {
  offers_.withdraw();
  const bool awaits_answers = offers_.holds_calls() && has_unanswered_calls();
  // The other half of `hold_calls` is for the stop and the next start.
  const std::uint32_t share_of_hold_ms =
      policy.holds_calls() ? std::min(policy.hold_calls_ms / 2, policy.stop_timeout_ms) : 0;
  take(Trigger::stop, awaits_answers ? std::max(grace_ms(), share_of_hold_ms) : grace_ms());
  if (awaits_answers) {
    when_all_answered(drained_);
  } else if (!queue.after_waiting_tasks(drained_)) {
    call_stop(Trigger::succeed);
  }
}

void Plugin::call_stop(Trigger trigger) {
  if (manifest_->stop != nullptr) {
    add(hook_request_); // first, since it is all here that may fail
  }
  stop_serving();
  take(trigger, policy.stop_timeout_ms);
  if (manifest_->stop == nullptr) {
    return hook_answered(View());
  }
  enter([this] { manifest_->stop(self_, context(), hook_request_.handle()); });
}

void Plugin::deadline_passed() {
  if (stage_ == Stage::loading || stage_ == Stage::starting) {
    fail({CauseCode::start_timeout,
          stage_ == Stage::loading ? CausePhase::load : CausePhase::start,
          {BH_ERROR_TIMEOUT,
           fmt::format("it did not finish starting within {}{}{}",
                       duration_text(policy.start_timeout_ms),
                       retries_ != 0 ? "; the attempt before: " + cause_->error.reason : "",
                       remote() != nullptr ? remote()->last_output() : ""),
           settings_.program
               ? "check that it speaks MCP on its stdin and stdout, or raise its `start_timeout`"
               : "raise its `start_timeout`"}});
  } else if (stage_ == Stage::draining) {
    call_stop(Trigger::time_out);
  } else if (is_stopping(stage_)) {
    journal().add(BH_LOG_WARNING, "stop_timeout", id(),
                  "it did not finish stopping within " + duration_text(policy.stop_timeout_ms));
    begin_closing(Trigger::time_out);
  } else if (is_closing(stage_)) {
    teardown_is_late();
  } else {
    take(Trigger::time_out);
  }
}

// `stop_timeout` is for the plugin's own code. However short it is, the runtime finishes its part.
void Plugin::teardown_is_late() {
  const bool waits_for_job = remote() == nullptr && usage.unfinished_jobs != 0;
  if (!waits_for_job && !std::exchange(teardown_has_extra_time_, true)) {
    if (remote() != nullptr) {
      remote()->kill();
    }
    return set_deadline(extra_teardown_ms);
  }
  Error error{BH_ERROR_TIMEOUT,
              "one of its jobs has not returned, so the instance cannot be destroyed",
              "restart the host, and give the plugin `isolation: process`"};
  if (!waits_for_job) {
    error.reason = remote() != nullptr && remote()->process_id() != 0
                       ? "its helper has been killed, but has not ended"
                       : "the system has not finished one of its operations, so the instance "
                         "cannot be destroyed";
    error.fix = "look for a disk or a network share that does not answer";
  }
  journal().add(BH_LOG_ERROR, "stuck", id(), error.reason);
  if (!attempt_has_failed(stage_)) {
    cause_ = Cause{CauseCode::stuck, CausePhase::stop, error};
  }
  take(Trigger::time_out);
}

void Plugin::begin_closing(Trigger trigger) {
  if (hook_request_.handle() != BH_NO_HANDLE) {
    remove(hook_request_);
  }
  teardown_has_extra_time_ = false;
  take(trigger, policy.stop_timeout_ms);
  close([this] { closed(); }, grace_ms());
}

void Plugin::closed() {
  module_->end();
  if (has_loans()) {
    loans().account().close_files();
  }
  self_report.degraded.reset();
  self_report.loading = false;
  if (stage_ == Stage::closing_after_stop) {
    parts_.crash_guard.clear_suspicion(id());
  }
  if (!attempt_has_failed(stage_)) {
    cause_.reset();
  } else if (const std::optional<std::uint32_t> delay = next_attempt_ms()) {
    return take(Trigger::retry, *delay);
  } else if (start_ended_ns == 0) {
    start_ended_ns = loop().now_ns();
  }
  take(Trigger::succeed);
}

std::optional<std::uint32_t> Plugin::next_attempt_ms() {
  Error& error = cause_->error;
  if (error.retryable && cause_->phase != CausePhase::run) {
    const std::uint32_t delay = doubled(first_retry_ms, retries_, longest_retry_ms);
    if (delay < start_time_left_ms()) {
      ++retries_;
      log().write(BH_LOG_DEBUG, id(), "will try again: " + error.reason);
      return delay;
    }
    append_to_first_line(error.reason, fmt::format(" (tried {} times in {})", retries_ + 1,
                                                   duration_text(policy.start_timeout_ms)));
  }
  const std::uint32_t time_left_ms =
      cause_->code == CauseCode::start_timeout ? 0 : start_time_left_ms();
  retries_ = 0;
  give_up_ns_ = 0;
  if (const AfterFailure next = after_failure(); next != AfterFailure::policy_decides) {
    return next == AfterFailure::again_at_once ? std::optional<std::uint32_t>(0) : std::nullopt;
  }
  // A library that does not load now will not load in a moment either.
  if (policy.restart == Restart::never || cause_->code == CauseCode::load_failed ||
      cause_->code == CauseCode::config_invalid || cause_->code == CauseCode::crashed_last_boot) {
    return std::nullopt;
  }
  if (recent_restarts_ >= policy.restart_limit()) {
    append_to_first_line(
        error.reason,
        fmt::format(" (restarted {} times, which is its `max_restarts`)", recent_restarts_));
    return std::nullopt;
  }
  const std::uint32_t delay =
      doubled(policy.restart_delay_ms, recent_restarts_++, longest_restart_delay_ms);
  ++restarts_;
  will_restart(delay, time_left_ms);
  journal().add(BH_LOG_WARNING, "plugin_restarting", id(),
                fmt::format("restarting in {}: {}", duration_text(delay), error.reason));
  return delay;
}

} // namespace bulkhead
