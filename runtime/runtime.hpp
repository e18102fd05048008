// One runtime. It builds the parts, hands each what it needs, and takes them through the phases of
// host.h. Only abi/ and the helper include this header.
#pragma once

#include <bulkhead/host.h>

#include <atomic>

#include "config/config.hpp"
#include "control/control.hpp"
#include "control/runtime_service.hpp"
#include "isolation/helper_isolator.hpp"
#include "lock/broker.hpp"
#include "report/building/publisher.hpp"
#include "report/storing/store.hpp"
#include "services/local_party.hpp"
#include "supervisor/change/running_config.hpp"
#include "supervisor/health/saturation.hpp"
#include "supervisor/health/watchdog.hpp"
#include "supervisor/placement/crash_guard.hpp"
#include "work/call_inbox.hpp"

namespace bulkhead {

struct RuntimeOptions {
  std::string home;       // absolute, or empty
  std::string helper;     // empty to look for it
  std::string python;     // empty for the default
  std::string own_binary; // the library or program that holds the runtime
  std::uint32_t flags = 0;
  std::uint32_t ceiling = 0;
  Log::Sink log;
  bh_log_level log_level = BH_LOG_INFO;
  std::function<void()> wake;
  bh_context table{};            // the functions that plugins call
  HostLink* host_link = nullptr; // set in a helper process
};

class Runtime : SharedParts, Supervisor::Observer, RunningConfig::Owner, control::Owner {
public:
  explicit Runtime(RuntimeOptions given);
  virtual ~Runtime();

  // For the C edge, where a context is all that a function is given.
  static Runtime& of(const Compartment& compartment) {
    return static_cast<Runtime&>(compartment.shared());
  }

  Result<void> open();

  // Gives back threads and descriptors. If a job is stuck, returns false: the job can still reach
  // the runtime, which must then never be freed.
  bool close();

  // ---- Config and phases ----

  // Where a config's relative paths start: the working directory, as it was at the last configure
  // before the start. Empty if there was none.
  const std::string& config_directory();

  // Before the start it sets the config, and after it reloads.
  Result<void> configure_layers(std::span<const bh_config_layer> layers);

  // As in change.h. `done` may be null, but for an upgrade.
  Result<void> begin_change(ChangeKind kind, std::string_view id,
                            std::span<const bh_config_layer> layers, Change::Done done) override;

  enum class Purpose { run, plan };
  Result<void> start(Purpose purpose);

  void step(std::uint32_t wait_ms);
  void run_until(bh_phase phase);

  // [any thread, or a signal handler]
  void request_stop();

  // [any thread]
  [[nodiscard]] bh_phase phase() const { return status_.phase; }
  [[nodiscard]] bh_outcome outcome() const { return status_.outcome; }

  // ---- The parts that functions of the ABI lead to ----

  SharedParts& shared() { return *this; }
  Catalog& catalog() { return catalog_; }
  Party& host() { return host_; }
  CallInbox& host_calls() { return *host_calls_; } // [any thread]
  Supervisor& supervisor() { return supervisor_; }
  lock::Broker& locks() { return locks_.value(); }
  [[nodiscard]] const PluginParts& plugin_parts() const { return plugin_parts_; }
  [[nodiscard]] const ReportSources& report_sources() const { return report_sources_; }

private:
  void plugins_changed() override;
  void required_plugin_failed() override;
  void use_top_level(const Config& config) override;
  [[nodiscard]] ProtectedPlaces places_to_protect(const Config& config) override;

  Result<void> launch_lifeboat();
  void store_reports();
  Result<void> set_boot_config(Result<Config> config);
  void set_budget(const Config& config);
  void begin_records();
  void begin_stop();
  void finish_stop();
  [[nodiscard]] bool has_reached(bh_phase phase, std::uint64_t last_change) const;

  const RuntimeOptions options_;
  RuntimeStatus status_;
  Config boot_config_; // until the start
  std::string config_directory_;

  // Each part may use those above it, and is destroyed before them.
  LocalParty host_{*this, BH_HOST_ID};
  Compartment own_{*this, ""}; // holds the quota for the helpers' descriptors
  const std::shared_ptr<CallInbox> host_calls_ = std::make_shared<CallInbox>(host_);
  Services services_{loop.timers(),
                     options_.host_link != nullptr ? Services::Side::helper : Services::Side::host};
  Events events_{options_.host_link};
  Catalog catalog_;
  CrashGuard crash_guard_;
  LoadedLibraries libraries_{loop.timers(), journal};
  ProtectedPlaces protected_places_;
  const PluginParts plugin_parts_{*this,        services_,  events_,
                                  crash_guard_, libraries_, protected_places_};
  HelperIsolator isolator_{
      {options_.helper, options_.own_binary, options_.python, own_.quota, host_}};
  Supervisor supervisor_{plugin_parts_, catalog_, isolator_, *this,
                         (options_.flags & BH_HOST_SAFE_MODE) != 0};
  RunningConfig config_{*this, plugin_parts_, catalog_, supervisor_};
  const ReportSources report_sources_{status_, *this, supervisor_, host_};
  Publisher publisher_{report_sources_, loop.timers()};
  std::unique_ptr<Lifeboat> lifeboat_;
  std::optional<lock::Broker> locks_;
  std::optional<ReportStore> report_store_;
  Watchdog watchdog_;
  SaturationMonitor saturation_{*this};
  std::optional<control::RuntimeService> monitor_;
  std::optional<control::Control> control_;

  // Never touched, and freed when the stop begins, so that a host which is out of memory can stop.
  std::unique_ptr<char[]> memory_for_the_stop_;

  std::atomic<bool> stop_requested_ = false;
  bool closing_ = false; // all plugins have stopped, and the host's compartment is torn down
  bool closed_cleanly_ = true;
  Timer closing_deadline_;
};

} // namespace bulkhead
