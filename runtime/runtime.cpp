#include "runtime.hpp"

#include <bulkhead/ext/providers.h>
#include <fmt/format.h>

#include <algorithm>
#include <chrono>

#include "config/layers.hpp"
#include "config/restrictions.hpp"
#include "os/location.hpp"
#include "supervisor/change/config_changes.hpp"
#include "supervisor/change/unreadable_rules.hpp"
#include "supervisor/manifest/settings_check.hpp"

namespace bulkhead {
namespace {

// What the runtime holds itself (the loop, the census, the ways to its threads), and what it opens
// for a moment, such as a library that is being loaded.
constexpr std::uint32_t runtime_descriptors = 14;

constexpr std::size_t bytes_for_the_stop = std::size_t{1} << 20U;

// A stop that has had no memory for this long is given up.
constexpr std::chrono::seconds longest_wait_for_memory(10);

constexpr std::uint32_t host_stop_timeout_ms = 5000;

std::int64_t wall_clock_ms() {
  using namespace std::chrono;
  return duration_cast<milliseconds>(system_clock::now().time_since_epoch()).count();
}

// Each step of a stop can be taken again after an allocation has failed. False if they keep
// failing.
template <class Steps> bool retry_while_memory_is_short(Steps steps) {
  std::optional<std::chrono::steady_clock::time_point> give_up_at;
  while (!give_up_at || std::chrono::steady_clock::now() < give_up_at) {
    try {
      steps();
      return true;
    } catch (const std::bad_alloc&) {
      give_up_at = give_up_at.value_or(std::chrono::steady_clock::now() + longest_wait_for_memory);
    }
  }
  return false;
}

} // namespace

Runtime::Runtime(RuntimeOptions given)
    : SharedParts(given.table, given.home, given.log, given.log_level, given.host_link,
                  [this] { publisher_.changed(); }),
      options_(std::move(given)),
      watchdog_(*this, [this](const std::string& culprit,
                              const Error& error) { publisher_.publish_blocked(culprit, error); }),
      closing_deadline_(loop.timers(), [this] {
        journal.add(BH_LOG_ERROR, "stuck", BH_HOST_ID, "a job has not returned");
        closed_cleanly_ = false;
        finish_stop();
      }) {
  services_.directory.changed = [this](std::string_view service, const Compartment& provider,
                                       bool up) {
    events_.announce(BH_TOPIC_PROVIDERS, provider.number(), [&] {
      return bh::map({{"service", service}, {"id", provider.id()}, {"up", up}});
    });
  };
  status_.created_at_ms = wall_clock_ms();
  status_.began_ns = loop.now_ns();
}

Runtime::~Runtime() = default;

Result<void> Runtime::open() {
  system.open();
  budget.terms.already_open = system.census().count() - 1;
  if (Result<void> opened = loop.open(); !opened) {
    return opened;
  }
  if (options_.wake) {
    if (Result<void> watched = loop.watch(options_.wake); !watched) {
      return watched;
    }
  }
  // A helper's locks are its host's, and it stores no report.
  if (Result<void> launched = options_.host_link == nullptr ? launch_lifeboat() : Result<void>();
      !launched) {
    return launched;
  }
  if (!home.empty() && (options_.flags & BH_HOST_NO_STORED_REPORT) == 0) {
    store_reports();
  }
  if (options_.host_link == nullptr) {
    memory_for_the_stop_ = std::make_unique_for_overwrite<char[]>(bytes_for_the_stop);
    monitor_.emplace(shared(), report_sources_).offer(services_);
  }
  if ((options_.flags & BH_HOST_CONTROL) != 0) {
    control_.emplace(static_cast<control::Owner&>(*this), plugin_parts_, report_sources_,
                     supervisor_, host_);
  }
  adopt({});
  host_.open();
  own_.open();
  audit.begin();
  return {};
}

Result<void> Runtime::launch_lifeboat() {
  auto launched = os::Lifeboat::launch(loop.wake_descriptor());
  if (!launched) {
    return launched.error();
  }
  lifeboat_ = *std::move(launched);
  if (const std::optional<Error>& fallback = lifeboat_->fallback()) {
    journal.add(BH_LOG_INFO, "lifeboat_fallback", "",
                fallback->reason + "; to mend that, " + fallback->fix);
  }
  locks_.emplace(*lifeboat_, [this](const Compartment& finder, const std::string& message) {
    journal.add(BH_LOG_WARNING, "lock_recovered", finder.id(), message);
  });
  return {};
}

void Runtime::store_reports() {
  // A read-only home is a choice, not a fault.
  report_store_.emplace(*lifeboat_, home, [this](Error error) {
    loop.post([this, error = std::move(error)] {
      journal.add(error.status == BH_ERROR_DENIED ? BH_LOG_INFO : BH_LOG_WARNING,
                  "report_not_stored", "", "the report is not stored: " + error.reason);
    });
  });
  publisher_.repair = [this] { report_store_->repair(); };
  publisher_.store = [this](const Value& report, bool last) {
    report_store_->store(report);
    if (last) {
      lifeboat_->drain();
    }
  };
}

bool Runtime::close() {
  request_stop();
  const bool stopped = retry_while_memory_is_short([this] {
    while (phase() != BH_PHASE_STOPPED) {
      step(BH_FOREVER);
    }
  });
  if (!stopped) {
    supervisor_.kill_helpers();
  }
  watchdog_.end();
  const bool files_closed = retry_while_memory_is_short([this] {
    crash_guard_.close();
    flight.end();
    if (report_store_) {
      report_store_->close();
    }
  });
  const bool control_closed = !control_ || control_->close();
  const bool disk_answers = files_closed && control_closed && lifeboat_->drain();
  const bool clean = stopped && disk_answers && closed_cleanly_ && !supervisor_.any_stuck();
  if (disk_answers) {
    report_store_.reset();
  }
  if (clean) {
    locks_.reset();
    lifeboat_.reset();
  }
  jobs.end(!clean);
  log.mute();
  system.close();
  loop.close();
  return clean;
}

const std::string& Runtime::config_directory() {
  if (status_.phase == BH_PHASE_CREATED || config_directory_.empty()) {
    const Result<std::string> directory = os::absolute_path(".");
    config_directory_ = directory ? *directory : "";
  }
  return config_directory_;
}

Result<void> Runtime::configure(Result<Config> config) {
  if (status_.phase >= BH_PHASE_STOPPING) {
    return Error{BH_ERROR_STOPPED, "the runtime has stopped"};
  }
  if (config && status_.phase == BH_PHASE_CREATED) {
    for (PluginConfig& plugin : config->plugins) {
      if (plugin.policy.from_optional_layer) {
        hold_back_if_not_isolable(catalog_, plugin);
      }
    }
  }
  Result<void> accepted = config ? check_isolation(catalog_, config->plugins) : config.error();
  if (status_.phase == BH_PHASE_CREATED) {
    status_.cause =
        accepted
            ? std::nullopt
            : std::optional(Cause{CauseCode::config_invalid, CausePhase::config, accepted.error()});
    status_.outcome = accepted ? BH_OUTCOME_READY : BH_OUTCOME_FAILED;
    adopt(accepted ? std::move(*config) : Config{});
    return accepted;
  }
  if (accepted) {
    accepted = check_layers_that_have_gone(present_config(), *config);
  }
  if (accepted) {
    accepted = check_changed_settings(config->plugins, supervisor_.plugins(), catalog_);
  }
  if (accepted && !config->continue_on_required_failure) {
    accepted = supervisor_.check_required(config->plugins);
  }
  if (!accepted) {
    journal.add(BH_LOG_ERROR, "reload_refused", "",
                "the running config stays: " + accepted.error().reason);
    return accepted;
  }
  reload(std::move(*config));
  return {};
}

Result<void> Runtime::configure_layers(std::span<const bh_config_layer> layers) {
  Result<void> accepted =
      configure(read_layers(layers, config_directory(), status_.phase == BH_PHASE_CREATED));
  if (accepted && control_) {
    control_->layers.assign(layers);
  }
  return accepted;
}

Result<void> Runtime::read_again(const control::StoredLayers& layers) {
  return configure(layers.read(config_directory()));
}

Config Runtime::present_config() const {
  Config present = config_;
  present.plugins = supervisor_.present_entries();
  return present;
}

void Runtime::reload(Config config) {
  Config before = present_config();
  journal.add(BH_LOG_INFO, "reloaded", "",
              "the config was reloaded: " + describe_changes(before, config));
  if (!config_before_reload_ && status_.phase > BH_PHASE_BOOTING) {
    before.notes.clear();
    config_before_reload_ = std::move(before);
  }
  apply(std::move(config));
}

// Goes back to the config before a reload that a required plugin has not survived.
bool Runtime::undo_reload() {
  if (!config_before_reload_) {
    return false;
  }
  std::string reason = "a required plugin could not run";
  for (const PluginNode* plugin : supervisor_.start_order()) {
    if (const std::optional<Cause> why = plugin->explain();
        why && plugin->required && plugin->availability() == Availability::absent) {
      reason =
          fmt::format("the required plugin {} could not run: {}", plugin->id(), why->error.reason);
      break;
    }
  }
  const Config before = std::move(*config_before_reload_);
  config_before_reload_.reset();
  Config fallback = before;
  keep_restrictions(fallback, present_config());
  keep_unreadable_rules(fallback, supervisor_.plugins());
  const std::string kept =
      have_same_effect(before, fallback)
          ? ""
          : "; the reload's restrictions stay: " + describe_changes(before, fallback);
  journal.add(BH_LOG_ERROR, "reload_rolled_back", "",
              "the config before the reload is back, since " + reason + kept);
  fall_back_to(std::move(fallback));
  return true;
}

void Runtime::apply(Config config) {
  adopt(std::move(config));
  for (const ConfigWarning& warning : status_.config_warnings) {
    log.write(BH_LOG_WARNING, "", warning.error.reason);
  }
  for (const auto& [code, message] : config_.notes) {
    journal.add(BH_LOG_INFO, code, "", message);
  }
  watchdog_.watch(config_.watchdog_ms);
  saturation_.watch(config_.watchdog_ms);
  protected_places_ = protect_places(config_);
  supervisor_.apply(std::move(config_.plugins));
  // A grant may now cover something that was not there when its plugin started.
  for (const PluginNode* plugin : supervisor_.plugins()) {
    if (!is_unloaded(plugin->stage()) && !protected_places_.check(plugin->sandbox.grants)) {
      static_cast<void>(supervisor_.restart(plugin->id()));
    }
  }
}

ProtectedPlaces Runtime::protect_places(const Config& config) {
  if (std::ranges::none_of(config.plugins, [](const PluginConfig& each) {
        return each.settings.sandbox.has_value();
      })) {
    return {};
  }
  ProtectedPlaces::OwnCode own_code = code_behind_helpers(
      isolator_.options(),
      std::ranges::any_of(config.plugins, &PluginSettings::is_python, &PluginConfig::settings));
  const Value extensions = host_extensions.libraries();
  for (const bh_member& extension : extensions.members()) {
    own_code.files.emplace_back(View(extension.value).string());
  }
  return ProtectedPlaces::of(config, home_of_grants(home, supervisor_.is_dry_run()), own_code);
}

// Drops the optional layers but for their restrictions, if they may be why a required plugin does
// not run.
bool Runtime::drop_optional_layers() {
  const auto suspect = [&](const PluginNode* plugin) {
    const bool stopped =
        has_failed_for_good(plugin->stage()) || plugin->plan_error || plugin->off();
    return plugin->required && stopped &&
           (plugin->policy.from_optional_layer || plugin->plan_error);
  };
  const auto found = std::ranges::find_if(supervisor_.plugins(), suspect);
  if (!config_.fallback || status_.phase > BH_PHASE_BOOTING ||
      found == supervisor_.plugins().end()) {
    return false;
  }
  keep_unreadable_rules(*config_.fallback, supervisor_.plugins());
  if (have_same_effect(*config_.fallback, present_config())) {
    return false;
  }
  const std::string id = (*found)->id();
  const std::optional<Cause> why = (*found)->explain();
  Config plain = std::move(*config_.fallback);
  plain.warnings.push_back(
      {"layer_ignored",
       {BH_ERROR_CONFIG,
        fmt::format("the user's config was left out but for its restrictions, since with it the "
                    "required plugin {} could not start: {}",
                    id, why ? why->error.reason : "it is disabled"),
        "correct " + ((*found)->policy.from_optional_layer && !(*found)->policy.place.empty()
                          ? (*found)->policy.place
                          : "that config")}});
  fall_back_to(std::move(plain));
  return true;
}

// The required plugins are tried again, also those whose own entries stay the same.
void Runtime::fall_back_to(Config config) {
  for (PluginConfig& plugin : config.plugins) {
    hold_back_if_not_isolable(catalog_, plugin);
  }
  apply(std::move(config));
  for (const PluginNode* plugin : supervisor_.plugins()) {
    if (plugin->required &&
        (has_failed_for_good(plugin->stage()) || attempt_has_failed(plugin->stage()))) {
      static_cast<void>(supervisor_.restart(plugin->id()));
    }
  }
  rolling_back_ = false;
}

void Runtime::adopt(Config config) {
  config_ = std::move(config);
  status_.config_warnings = config_.warnings;
  budget.terms.limit = os::descriptor_limit();
  budget.terms.ceiling = options_.ceiling;
  if (config_.ceiling && (options_.ceiling == 0 || *config_.ceiling < options_.ceiling)) {
    budget.terms.ceiling = *config_.ceiling;
  }
  budget.terms.headroom =
      config_.host_headroom.value_or(std::clamp(budget.terms.usable() / 8, 2U, 64U));

  // Without a table of its own, the lifeboat keeps spare descriptors in the process's.
  const auto lifeboat_descriptors = static_cast<std::uint32_t>(
      lifeboat_ && lifeboat_->fallback() ? lifeboat_->capacity() + 1 : 0);
  budget.terms.runtime = runtime_descriptors + lifeboat_descriptors;
  const std::uint32_t brokered = budget.terms.budget();

  budget.ledger.set_quota(own_.quota, std::min(own_.quota.reserve(), brokered), brokered);
  budget.ledger.set_quota(host_.quota, 0, brokered);
  budget.ledger.set_budget(brokered);
}

// What lets the next boot explain a death of this one, and what this one learns of the last.
void Runtime::begin_records() {
  if (!options_.home.empty()) {
    audit.expect(crash_guard_.open(options_.home, report_store_.has_value()));
    supervisor_.use_home(options_.home);
  }
  if (report_store_) {
    PreviousDeath previous = report_store_->begin_boot(flight);
    if (!previous.death.is_null()) {
      log.write(BH_LOG_WARNING, "",
                fmt::format("at the boot before, {}", previous.death["message"].string()));
    }
    status_.previous_death = std::move(previous.death);
    crash_guard_.suspect_of_death(std::move(previous.suspect), previous.at_ms);
    publisher_.follow_usage();
  }
  if ((options_.flags & BH_HOST_FAULT_HANDLER) != 0) {
    flight.install_fault_handler();
  }
}

Result<void> Runtime::start(Purpose purpose) {
  if (status_.phase != BH_PHASE_CREATED) {
    return Error{BH_ERROR_STATE, "the runtime has been started already"};
  }
  // A plugin may have been added after the config was set.
  if (!check_isolation(catalog_, config_.plugins)) {
    static_cast<void>(configure(std::move(config_)));
  }
  if (status_.cause) {
    return status_.cause->error;
  }
  if (purpose == Purpose::plan) {
    supervisor_.make_dry_run();
    publisher_.store = nullptr;
  } else {
    begin_records();
    status_.has_control = control_ && control_->open();
  }
  status_.began_ns = loop.now_ns();
  status_.phase = BH_PHASE_BOOTING;
  apply(std::move(config_));
  publisher_.publish_now();
  return {};
}

void Runtime::step(std::uint32_t wait_ms) {
  os::FaultHandler::prepare_thread();
  if (stop_requested_) {
    begin_stop();
  }
  loop.step(status_.phase == BH_PHASE_STOPPED ? 0 : wait_ms);
  if (stop_requested_ && status_.phase < BH_PHASE_STOPPING) {
    loop.request_step();
    begin_stop();
  }
}

bool Runtime::has_reached(bh_phase phase) const {
  if (stop_requested_ || status_.phase >= BH_PHASE_STOPPING) {
    return status_.phase == BH_PHASE_STOPPED;
  }
  // After a reload or a restart, the phases of the boot are waited for again.
  return status_.phase >= phase && (phase != BH_PHASE_BOOTED || supervisor_.idle()) &&
         (phase != BH_PHASE_SETTLED || supervisor_.settled());
}

void Runtime::run_until(bh_phase phase) {
  while (!has_reached(phase)) {
    step(BH_FOREVER);
  }
}

void Runtime::request_stop() {
  stop_requested_ = true;
  loop.wake();
}

void Runtime::plugins_changed() {
  if (status_.phase >= BH_PHASE_STOPPING) {
    if (supervisor_.idle() && !std::exchange(closing_, true)) {
      closing_deadline_.start(host_stop_timeout_ms);
      host_.close([this] { own_.close([this] { finish_stop(); }, 0); }, host_stop_timeout_ms / 4);
    }
    return;
  }
  if (rolling_back_ && (undo_reload() || drop_optional_layers())) {
    return;
  }
  if (supervisor_.idle()) {
    config_before_reload_.reset();
  }
  const bh_phase before = status_.phase;
  if (before == BH_PHASE_BOOTING && supervisor_.idle()) {
    status_.booted_ns = loop.now_ns();
  }
  const bool degraded =
      supervisor_.any(Condition::degrading) || !status_.config_warnings.empty() ||
      (status_.booted_ns != 0 && supervisor_.any(Condition::not_up) && !supervisor_.is_dry_run());
  status_.outcome = degraded ? BH_OUTCOME_DEGRADED : BH_OUTCOME_READY;
  if (rolling_back_) {
    status_.outcome = BH_OUTCOME_FAILED;
    return begin_stop();
  }
  if (status_.booted_ns != 0 && before < BH_PHASE_SETTLED) {
    status_.phase = supervisor_.settled() ? BH_PHASE_SETTLED : BH_PHASE_BOOTED;
  }
  if (status_.phase == BH_PHASE_SETTLED && before != BH_PHASE_SETTLED) {
    audit.end_boot();
    audit.check();
    return publisher_.publish_now();
  }
  publisher_.changed();
}

void Runtime::required_plugin_failed() {
  rolling_back_ = !config_.continue_on_required_failure;
}

void Runtime::begin_stop() {
  if (status_.phase >= BH_PHASE_STOPPING) {
    return;
  }
  memory_for_the_stop_.reset();
  status_.has_control = false;
  libraries_.check();
  status_.booted_ns = status_.booted_ns != 0 ? status_.booted_ns : loop.now_ns();
  if (status_.phase == BH_PHASE_CREATED && !status_.cause) {
    publisher_.store = nullptr; // nothing has happened that a reader would look for
  } else if (!rolling_back_) {
    publisher_.freeze();
  }
  status_.phase = BH_PHASE_STOPPING;
  loop.timers().resume_clock(); // a shutdown relies on its deadlines
  audit.end();
  supervisor_.shut_down();
}

void Runtime::finish_stop() {
  host_calls_->close();
  closing_deadline_.stop();
  publisher_.publish_last();
  if (control_) {
    control_->close();
  }
  status_.phase = BH_PHASE_STOPPED;
}

} // namespace bulkhead
