// A runtime for one trial of `bulkhead check`: the checked plugin, and providers of the services
// that it needs. What goes wrong is reported through `CheckedPlugin::fault`.
#pragma once

#include "calls.hpp"

namespace bulkhead::cli {

// What is known of the plugin before any trial, from a helper that has only read its manifest.
struct CheckPlan {
  bh::Value report;
  bh::Value description;
  bh::Value config;
  bool is_confined = false;
  bool must_be_isolated = false; // by --isolate, or as a pool
  bool runs_in_helper = false;   // with a sandbox of its own, and not in the trial's process
  CheckCalls calls{};
};

// It is made once for a process. Throws if the plugin does not load.
const CheckPlan& plan_of(const CheckedPlugin& checked);

class CheckHost {
public:
  enum class Stress { none, no_descriptors, no_services, stop_at_first_call };

  // `instance` tells apart the homes of two that run at once.
  CheckHost(const CheckedPlugin& checked, Stress stress, int instance = 1);

  [[nodiscard]] const bh::Host& runtime() const { return host_; }
  [[nodiscard]] bh::Value plugin() const;

  // Runs until the plugin has started or failed, and says whether it runs. Under stress, a
  // failed start is no fault, but an unanswered one is.
  bool await_start() const;

  // Makes the calls of calls.hpp.
  void call_services() const;

  void restart() const;

  // Shuts down, and reports a stop that timed out or a job that is stuck.
  void finish() const;

private:
  void report_death() const;
  void provide_fake(const std::string& service, std::uint32_t version);

  const CheckedPlugin& checked_;
  Stress stress_;
  mutable int fake_calls_ = 0; // counted while a const function runs the loop
  bh::Host host_;
};

// What `survey` of ext/quota.h gives.
bh::Value survey_of(const bh::Host& host);

} // namespace bulkhead::cli
