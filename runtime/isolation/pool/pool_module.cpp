#include "isolation/pool/pool_module.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "os/helper.hpp"
#include "services/call.hpp"

namespace bulkhead {
namespace {

constexpr std::uint32_t longest_back_off_ms = 30'000;

// With no instance left, so many mean that the plugin has failed.
constexpr std::uint32_t most_failed_starts = 3;

// An instance that has run this long ends a row of setbacks.
constexpr std::uint64_t steady_instance_ns = 10'000 * ns_per_ms;

// As in the StartQueue, so that each gets its timeout's worth of CPU.
std::size_t most_starts_at_once() {
  static const std::size_t most = std::min(os::usable_cores() + 1, 8U);
  return most;
}

std::string first_line_of(const std::string& text) {
  return text.substr(0, text.find('\n'));
}

} // namespace

PoolModule::PoolModule(const HelperOptions& options, Plugin& plugin,
                       std::shared_ptr<const KeptCode> code)
    : options_(options), plugin_(plugin), code_(std::move(code)),
      queue_(plugin.loop().make_queue(plugin.number())),
      keeps_spare_(plugin.settings().pool.recycles()) {
  if (!plugin.pool_counts) {
    plugin.pool_counts.emplace();
  }
}

// ---- As the supervisor sees it ----

std::optional<bh_file_info> PoolModule::earlier_file() const {
  return code_ ? std::optional(code_->file) : std::nullopt;
}

void PoolModule::load() {
  lifetime_ = new Lifetime(*this);
  plugin_.add(*lifetime_);
  current_ = &templates_.emplace_back(
      options_, plugin_, PluginConfig{plugin_.id(), plugin_.settings(), plugin_.policy},
      std::move(code_), queue_, review_);
  review_soon();
}

// No call reaches a `serve` of it, since the CallQueue takes them first.
SharedManifest PoolModule::as_pools(const Manifest& members) {
  Manifest manifest = members;
  manifest.start = [](void* self, const bh_context*, bh_handle request) {
    static_cast<PoolModule*>(self)->start(request);
  };
  manifest.stop = nullptr; // its teardown stops the instances
  return share(std::move(manifest));
}

void PoolModule::start(bh_handle request) {
  start_request_ = request;
  waiting_.emplace(plugin_, hand_out_);
  review_soon();
}

void PoolModule::begin_ending() {
  is_ending_ = true;
  upgrade_.reset();
  waiting_.reset();
  for (PoolInstance& instance : instances_) {
    instance.handover = nullptr;
    instance.dismiss();
  }
  review_soon();
}

// An instance with one call has no others to hold back, and its place must not wait for a caller.
void PoolModule::sender_paused(SenderId sender, bool paused) {
  for (PoolInstance& instance : instances_) {
    if (instance.settings().pool.calls_at_once() != 1) {
      instance.set_sender_paused(sender, paused);
    }
  }
}

void PoolModule::log_level_changed(bh_log_level level) {
  const auto tell = [level](const PoolMember& member) {
    if (member.module() != nullptr) {
      member.module()->log_level_changed(level);
    }
  };
  std::ranges::for_each(templates_, tell);
  std::ranges::for_each(instances_, tell);
}

void PoolModule::save(Saved saved) {
  const auto first = std::ranges::find_if(instances_, &PoolInstance::is_up);
  if (first == instances_.end()) {
    return saved(Handover());
  }
  saving_ = &*first;
  saving_->module()->save(std::move(saved));
}

void PoolModule::cancel_save() {
  if (saving_ != nullptr) {
    std::exchange(saving_, nullptr)->module()->cancel_save();
  }
}

HelperUsage PoolModule::usage() const {
  HelperUsage total;
  for (const PoolInstance& instance : instances_) {
    const HelperUsage own =
        instance.remote() != nullptr ? instance.remote()->usage() : HelperUsage();
    total = {total.descriptors + own.descriptors, total.operations + own.operations,
             total.jobs + own.jobs, total.memory_bytes + own.memory_bytes};
  }
  return total;
}

std::uint32_t PoolModule::process_id() const {
  return current_ != nullptr && current_->remote() != nullptr ? current_->remote()->process_id()
                                                              : 0;
}

void PoolModule::kill() noexcept {
  const auto end_helper = [](const PoolMember& member) {
    if (member.remote() != nullptr) {
      member.remote()->kill();
    }
  };
  std::ranges::for_each(templates_, end_helper);
  std::ranges::for_each(instances_, end_helper);
}

void PoolModule::fetch_code(std::uint64_t size, Fetched fetched) {
  current_->fetch_code(size, std::move(fetched));
}

void PoolModule::cancel_fetch() {
  if (current_ != nullptr) {
    current_->cancel_fetch();
  }
}

std::vector<InstancePool::Instance> PoolModule::instances() const {
  std::vector<Instance> all;
  for (const PoolInstance& instance : instances_) {
    const RemoteProcess* const helper = instance.remote();
    all.push_back({helper != nullptr ? helper->process_id() : 0, instance.state(),
                   static_cast<std::uint32_t>(instance.calls()),
                   helper != nullptr ? helper->usage().memory_bytes : 0});
  }
  return all;
}

std::vector<CallRecord> PoolModule::abandoned_calls() const {
  std::vector<CallRecord> records;
  for (const PoolInstance& instance : instances_) {
    instance.list_abandoned(records);
  }
  return records;
}

// ---- Calls ----

// Of the free instances, the one with the fewest calls. Of those the first, whose caches are warm.
void PoolModule::hand_out_calls() {
  for (PoolInstance& instance : instances_) {
    if (instance.take_progress()) {
      setbacks_in_a_row_ = 0;
    }
  }
  while (waiting_ && plugin_.is_serving() &&
         std::ranges::any_of(instances_, &PoolInstance::takes_calls)) {
    Call* const call = waiting_->take();
    if (call == nullptr) {
      return;
    }
    PoolInstance* best = nullptr;
    for (PoolInstance& instance : instances_) {
      if (instance.takes_calls() && (best == nullptr || instance.calls() < best->calls()) &&
          instance.has_room_for_files_of(*call)) {
        best = &instance;
      }
    }
    if (best == nullptr) {
      call->wait_again();
      return;
    }
    best->serve(*call);
  }
}

// ---- Members ----

void PoolModule::review() try {
  review_instances();
  review_templates();
  if (is_ending_) {
    if (templates_.empty() && lifetime_ != nullptr) {
      std::exchange(lifetime_, nullptr)->finish();
    }
    return;
  }
  if (plugin_.stage() == Stage::loading && current_->is_ready()) {
    plugin_.library_file = current_->library_file;
    plugin_.loaded(as_pools(*current_->manifest()));
  }
  if (waiting_ && plugin_.is_serving() && current_->is_ready()) {
    fill();
    advance_upgrade();
    update_self_report();
    hand_out_calls();
  }
} catch (const std::bad_alloc&) {
  review_soon();
  throw;
}

// One stays until its instances have gone, and until nothing else may look at it.
void PoolModule::review_templates() {
  for (auto each = templates_.begin(); each != templates_.end();) {
    const bool has_instances = std::ranges::any_of(
        instances_, [&](const PoolInstance& instance) { return &instance.source() == &*each; });
    const bool is_in_use =
        has_instances ||
        (!is_ending_ && (&*each == current_ || (upgrade_ && !each->is_dismissed())));
    each->attend_to_instances();
    if (!is_in_use) {
      each->dismiss();
    }
    const bool had_failed = each->failure().has_value();
    const bool has_gone = each->advance();
    if (each->failure() && !had_failed) {
      template_has_failed(*each);
    }
    if (has_gone && !is_in_use) {
      current_ = current_ != &*each ? current_ : nullptr;
      each = templates_.erase(each);
    } else {
      ++each;
    }
  }
}

// The pool has retried what could be.
void PoolModule::template_has_failed(PoolTemplate& failed) {
  Cause cause = failed.failure().value();
  cause.error.retryable = false;
  if (&failed == current_) {
    cause.phase = plugin_.stage() == Stage::running ? CausePhase::run : cause.phase;
    plugin_.fail(std::move(cause));
  } else if (upgrade_) {
    upgrade_->go_back(cause.error);
  }
}

void PoolModule::review_instances() {
  for (auto each = instances_.begin(); each != instances_.end();) {
    PoolInstance& instance = *each;
    if (instance.stage() == Stage::running && !instance.has_started()) {
      instance_has_started(instance);
    }
    if (instance.is_up() && instance.calls() == 0 && instance.is_worn_out() &&
        saving_ != &instance) {
      ++plugin_.pool_counts->recycled;
      instance.dismiss();
    }
    if (!instance.advance()) {
      ++each;
      continue;
    }
    saving_ = saving_ != &instance ? saving_ : nullptr;
    if (upgrade_) {
      upgrade_->instance_has_gone(instance);
    }
    std::list<PoolInstance> gone;
    gone.splice(gone.end(), instances_, each++);
    if (const std::optional<Cause>& failure = instance.failure()) {
      instance_has_failed(instance, *failure);
    }
  }
}

void PoolModule::instance_has_started(PoolInstance& instance) {
  instance.note_start();
  ++started_;
  ++plugin_.pool_counts->started;
  failed_starts_in_a_row_ = 0;
  if (upgrade_) {
    upgrade_->instance_has_started(instance);
  }
  instance.handover = nullptr;
  if (auto* const request = plugin_.find<Request>(std::exchange(start_request_, BH_NO_HANDLE))) {
    update_self_report(); // so that the boot is not settled before the others are up
    plugin_.remove(*request);
    request->answer(View());
  }
}

void PoolModule::instance_has_failed(const PoolInstance& instance, const Cause& cause) {
  if (plugin_.stage() == Stage::starting) {
    Cause first = cause;
    first.error.retryable = false; // that has been done
    return plugin_.fail(std::move(first));
  }
  keeps_spare_ = true;
  const bool in_call = instance.has_ended_in_call();
  ++(in_call ? plugin_.pool_counts->ended_in_calls : plugin_.pool_counts->failed);
  plugin_.journal().add(BH_LOG_WARNING, "instance_failed", plugin_.id(),
                        fmt::format("an instance {}: {}",
                                    in_call                  ? "ended in a call"
                                    : instance.has_started() ? "ended outside a call"
                                                             : "could not start",
                                    first_line_of(cause.error.reason)));
  if (upgrade_ && !instance.has_started() && &instance.source() != current_) {
    return upgrade_->go_back(cause.error);
  }
  if (!in_call) {
    if (instance.has_started() &&
        plugin_.loop().now_ns() - instance.started_ns() >= steady_instance_ns) {
      setbacks_in_a_row_ = 0;
    }
    note_setback(cause, !instance.has_started());
  }
}

void PoolModule::note_setback(const Cause& cause, bool of_start) {
  setback_ = cause.error;
  const std::uint64_t delay_ms = std::uint64_t{plugin_.policy.restart_delay_ms}
                                 << std::min(setbacks_in_a_row_++, 24U);
  back_off_.start(static_cast<std::uint32_t>(std::min<std::uint64_t>(
      delay_ms, std::max(longest_back_off_ms, plugin_.policy.restart_delay_ms))));
  failed_starts_in_a_row_ += of_start ? 1 : 0;
  if (of_start && upgrade_) {
    upgrade_->go_back(cause.error);
  }
  if (failed_starts_in_a_row_ >= most_failed_starts &&
      std::ranges::none_of(instances_, &PoolInstance::has_started)) {
    Cause last = cause;
    last.error.retryable = false;
    plugin_.fail(std::move(last));
  }
}

PoolTemplate& PoolModule::wanted_template() const {
  return upgrade_ ? upgrade_->wanted() : *current_;
}

// That of an upgrade to this pool is for its first instance, and is gone soon after that has
// started.
const Handover* PoolModule::handover_for_next_start() const {
  return upgrade_ ? upgrade_->handover() : started_ == 0 ? plugin_.handover : nullptr;
}

// Null if it cannot have one now.
PoolInstance* PoolModule::add_instance() {
  PoolTemplate& source = wanted_template();
  const Result<bool> is_prepared = source.prepare_instance();
  if (!is_prepared) {
    const Cause cause{CauseCode::load_failed, CausePhase::load, is_prepared.error()};
    plugin_.stage() == Stage::starting ? plugin_.fail(cause) : note_setback(cause, true);
  }
  if (!is_prepared || !*is_prepared) {
    return nullptr;
  }
  PoolInstance& added = instances_.emplace_back(plugin_, source, queue_, review_, hand_out_);
  added.advance();
  return &added;
}

// No more than `instances` are ever started at once, so one that stops keeps its place until it has
// gone. The first starts alone: its failure is the plugin's, and it may have a home to set up.
void PoolModule::fill() {
  const auto count = [this](auto test) {
    return static_cast<std::size_t>(std::ranges::count_if(instances_, test));
  };
  const auto is_starting = [](const PoolInstance& each) {
    return !each.is_spare() && !each.has_started();
  };
  const auto is_usable_spare = [this](const PoolInstance& each) {
    return each.is_spare() && !each.is_dismissed() && &each.source() == &wanted_template();
  };
  const bool goes_one_by_one = plugin_.stage() == Stage::starting || setback_ || upgrade_;
  while (!back_off_.running() && count(std::not_fn(&PoolInstance::is_spare)) < size() &&
         count(is_starting) < (goes_one_by_one ? 1 : most_starts_at_once()) &&
         (plugin_.stage() != Stage::starting || instances_.empty())) {
    const auto spare = std::ranges::find_if(instances_, is_usable_spare);
    PoolInstance* const next = spare != instances_.end()     ? &*spare
                               : instances_.size() <= size() ? add_instance()
                                                             : nullptr;
    if (next == nullptr) {
      break;
    }
    next->want();
  }
  for (PoolInstance& instance : instances_) {
    if (instance.stage() == Stage::loaded && !instance.is_dismissed() &&
        instance.has_other_code()) {
      instance.dismiss();
      review_soon();
    }
    if (instance.stage() == Stage::loaded && !instance.is_dismissed() && !instance.is_spare()) {
      instance.handover = handover_for_next_start();
      instance.start();
    }
  }
  if (keeps_spare_ && !upgrade_ && !setback_ && plugin_.stage() == Stage::running &&
      instances_.size() == size() && count(&PoolInstance::is_spare) == 0) {
    add_instance();
  }
}

void PoolModule::update_self_report() {
  const auto up = static_cast<std::size_t>(std::ranges::count_if(instances_, &PoolInstance::is_up));
  if (setback_ && !back_off_.running() && failed_starts_in_a_row_ == 0 &&
      std::cmp_greater_equal(std::ranges::count_if(instances_, &PoolInstance::has_started),
                             size())) {
    setback_.reset();
    review_soon();
  }
  SelfReport wanted;
  const PoolInstance* speaker = nullptr;
  for (const PoolInstance& instance : instances_) {
    if (instance.is_up()) {
      speaker = speaker != nullptr ? speaker : &instance;
      wanted.degraded = wanted.degraded ? wanted.degraded : instance.self_report.degraded;
      wanted.loading = wanted.loading || instance.self_report.loading;
    }
  }
  has_been_full_ = has_been_full_ || setback_ || (started_ >= size() && !wanted.loading);
  wanted.loading = !has_been_full_;
  if (setback_) {
    wanted.degraded = Error{setback_->status,
                            fmt::format("{} of its {} instances run; the last that failed: {}", up,
                                        size(), setback_->reason),
                            setback_->fix};
  }
  SelfReport& shown = plugin_.self_report;
  const auto reason_of = [](const SelfReport& report) {
    return report.degraded ? std::optional(report.degraded->reason) : std::nullopt;
  };
  const View details = speaker != nullptr ? speaker->self_report.details : shown.details;
  if (wanted.loading != shown.loading || reason_of(wanted) != reason_of(shown) ||
      details != shown.details) {
    wanted.details = details;
    shown = std::move(wanted);
    plugin_.Compartment::self_report_changed();
  }
}

// ---- Upgrades ----

void PoolModule::upgrade_in_turn(const PluginConfig& entry, Done done) {
  if (upgrade_) {
    return done(Error{BH_ERROR_BUSY, "its instances are still going back from an earlier upgrade"});
  }
  PoolTemplate& next = templates_.emplace_back(options_, plugin_, entry, nullptr, queue_, review_);
  upgrade_.emplace(
      *current_, next, options_.quota,
      [done = std::move(done)](Result<Upgraded> outcome) {
        if (outcome) {
          outcome->manifest = as_pools(*outcome->manifest);
        }
        done(std::move(outcome));
      },
      [this] { review_soon(); });
  review_soon();
}

void PoolModule::call_off_upgrade() {
  if (upgrade_) {
    upgrade_->call_off();
  }
}

void PoolModule::advance_upgrade() {
  if (!upgrade_) {
    return;
  }
  const auto dismissed = [this] {
    return std::ranges::count_if(instances_, &PoolInstance::is_dismissed);
  };
  const auto before = dismissed();
  const bool is_over = upgrade_->advance(instances_, size());
  if (is_over) {
    current_ = &upgrade_->wanted();
    keeps_spare_ = keeps_spare_ || current_->settings().pool.recycles();
    upgrade_->finish();
    upgrade_.reset();
  }
  if (is_over || dismissed() != before) {
    review_soon();
  }
}

} // namespace bulkhead
