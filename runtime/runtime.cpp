#include "runtime.hpp"

#include <bulkhead/ext/providers.h>
#include <fmt/format.h>

#include <algorithm>
#include <chrono>

#include "config/layers.hpp"
#include "os/location.hpp"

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
  host_.takes_files_in_replies = (options_.flags & BH_HOST_TAKES_FILES) != 0;
  services_.directory.changed = [this](std::string_view service, const Compartment& provider,
                                       bool up) {
    events_.announce(BH_TOPIC_PROVIDERS, provider.number(), [&] {
      return bh::map({{"service", service}, {"id", provider.id()}, {"up", up}});
    });
  };
  services_.explain_absence = [this](std::string_view address) {
    return supervisor_.explain_absence(address);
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
  set_budget({});
  host_.open();
  own_.open();
  audit.begin();
  return {};
}

Result<void> Runtime::launch_lifeboat() {
  auto launched = Lifeboat::launch(loop.wake_descriptor());
  if (!launched) {
    return launched.error();
  }
  lifeboat_ = *std::move(launched);
  if (const std::optional<Error>& fallback = lifeboat_->fallback()) {
    journal.add(BH_LOG_INFO, "lifeboat_fallback", "",
                fallback->reason + "; to fix that, " + fallback->fix);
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

Result<void> Runtime::set_boot_config(Result<Config> config) {
  if (config) {
    for (PluginConfig& plugin : config->plugins) {
      if (plugin.policy.from_optional_layer) {
        hold_back_if_not_isolable(catalog_, plugin);
      }
    }
  }
  Result<void> accepted = config ? check_isolation(catalog_, config->plugins) : config.error();
  status_.cause =
      accepted
          ? std::nullopt
          : std::optional(Cause{CauseCode::config_invalid, CausePhase::config, accepted.error()});
  status_.outcome = accepted ? BH_OUTCOME_READY : BH_OUTCOME_FAILED;
  boot_config_ = accepted ? std::move(*config) : Config{};
  status_.config_warnings = boot_config_.warnings;
  set_budget(boot_config_);
  return accepted;
}

Result<void> Runtime::configure_layers(std::span<const bh_config_layer> layers) {
  if (status_.phase >= BH_PHASE_STOPPING) {
    return Error{BH_ERROR_STOPPED, "the runtime has stopped"};
  }
  if (status_.phase != BH_PHASE_CREATED) {
    return begin_change(ChangeKind::reload, {}, layers, nullptr);
  }
  Result<void> accepted = set_boot_config(read_layers(layers, config_directory(), true));
  if (accepted && control_) {
    control_->layers.assign(layers);
  }
  return accepted;
}

Result<void> Runtime::begin_change(ChangeKind kind, std::string_view id,
                                   std::span<const bh_config_layer> layers, Change::Done done) {
  if (status_.phase == BH_PHASE_CREATED || status_.phase >= BH_PHASE_STOPPING) {
    return Error{BH_ERROR_STATE, "the runtime is not running"};
  }
  if (kind != ChangeKind::reload && kind != ChangeKind::upgrade) {
    return supervisor_.request(kind, id, std::move(done));
  }
  if (kind == ChangeKind::upgrade && layers.empty()) {
    return supervisor_.upgrade(id, std::nullopt, std::move(done));
  }
  Result<Config> config = read_layers(layers, config_directory(), false);
  Result<void> accepted = kind == ChangeKind::reload
                              ? config_.reload(std::move(config), std::move(done))
                              : config_.upgrade(id, std::move(config), std::move(done));
  if (accepted && control_) {
    control_->layers.assign(layers);
  }
  return accepted;
}

void Runtime::use_top_level(const Config& config) {
  status_.config_warnings = config.warnings;
  set_budget(config);
  for (const ConfigWarning& warning : config.warnings) {
    log.write(BH_LOG_WARNING, "", warning.error.reason);
  }
  for (const auto& [code, message] : config.notes) {
    journal.add(BH_LOG_INFO, code, "", message);
  }
  watchdog_.watch(config.watchdog_ms);
  saturation_.watch(config.watchdog_ms);
}

ProtectedPlaces Runtime::places_to_protect(const Config& config) {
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

void Runtime::set_budget(const Config& config) {
  budget.terms.limit = os::descriptor_limit();
  budget.terms.ceiling = options_.ceiling;
  if (config.ceiling && (options_.ceiling == 0 || *config.ceiling < options_.ceiling)) {
    budget.terms.ceiling = *config.ceiling;
  }
  budget.terms.headroom =
      config.host_headroom.value_or(std::clamp(budget.terms.usable() / 8, 2U, 64U));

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
  if (!check_isolation(catalog_, boot_config_.plugins)) {
    static_cast<void>(set_boot_config(std::move(boot_config_)));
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
  config_.boot(std::exchange(boot_config_, {}), [this](const Change& boot) {
    if (boot.result) {
      status_.booted_ns = loop.now_ns();
    }
  });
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

bool Runtime::has_reached(bh_phase phase, std::uint64_t last_change) const {
  if (stop_requested_ || status_.phase >= BH_PHASE_STOPPING) {
    return status_.phase == BH_PHASE_STOPPED;
  }
  if (phase != BH_PHASE_BOOTED && phase != BH_PHASE_SETTLED) {
    return status_.phase >= phase;
  }
  return status_.phase >= phase && supervisor_.changes().have_ended_up_to(last_change) &&
         (phase == BH_PHASE_BOOTED || !supervisor_.any(Condition::unsettled));
}

// It waits for the changes that are under way now. Later ones might never stop coming.
void Runtime::run_until(bh_phase phase) {
  for (const std::uint64_t round = supervisor_.round(); phase >= BH_PHASE_BOOTED &&
                                                        !supervisor_.has_ended_round(round) &&
                                                        status_.phase < BH_PHASE_STOPPING;) {
    step(0);
  }
  const std::uint64_t last_change = supervisor_.changes().last_number();
  while (!has_reached(phase, last_change)) {
    step(BH_FOREVER);
  }
}

void Runtime::request_stop() {
  stop_requested_ = true;
  loop.wake();
}

void Runtime::plugins_changed() {
  if (status_.phase >= BH_PHASE_STOPPING) {
    if (supervisor_.has_stopped() && !std::exchange(closing_, true)) {
      closing_deadline_.start(host_stop_timeout_ms);
      host_.close([this] { own_.close([this] { finish_stop(); }, 0); }, host_stop_timeout_ms / 4);
    }
    return;
  }
  const bh_phase before = status_.phase;
  const bool degraded =
      supervisor_.any(Condition::degrading) || !status_.config_warnings.empty() ||
      (status_.booted_ns != 0 && supervisor_.any(Condition::not_up) && !supervisor_.is_dry_run());
  status_.outcome = degraded ? BH_OUTCOME_DEGRADED : BH_OUTCOME_READY;
  if (status_.booted_ns != 0 && before < BH_PHASE_SETTLED) {
    status_.phase = supervisor_.any(Condition::unsettled) ? BH_PHASE_BOOTED : BH_PHASE_SETTLED;
  }
  if (status_.phase == BH_PHASE_SETTLED && before != BH_PHASE_SETTLED) {
    audit.end_boot();
    audit.check();
    return publisher_.publish_now();
  }
  publisher_.changed();
}

void Runtime::required_plugin_failed() {
  if (!config_.continues_on_required_failure()) {
    status_.outcome = BH_OUTCOME_FAILED;
    begin_stop();
  }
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
  } else if (status_.outcome != BH_OUTCOME_FAILED || status_.cause) {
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
