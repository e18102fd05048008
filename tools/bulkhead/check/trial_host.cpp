#include "trial_host.hpp"

#include <bulkhead/cpp/report_view.hpp>
#include <fmt/format.h>

#include <algorithm>

#include "faults.hpp"
#include "samples.hpp"
#include "sandbox.hpp"

namespace bulkhead::cli {
namespace {

constexpr const char* checked_id = "checked";

// Long enough for a stop to come in between.
constexpr std::uint32_t fake_reply_delay_ms = 2;

// `plugins` are the other entries, and `keys` are added to its own.
void configure_checked(const bh::Host& host, const CheckedPlugin& checked, bh::Value keys,
                       bh::Value plugins) {
  const std::string timeout = fmt::format("{}ms", checked.timeout_ms);
  plugins.push(keys.set("id", checked_id)
                   .set("use", checked.library)
                   .set("start_timeout", timeout)
                   .set("stop_timeout", timeout));
  const bh::Value own = bh::map(
      {{"watchdog", fmt::format("{}ms", checked.timeout_ms / 2 + 1)}, {"plugins", plugins}});
  std::vector<bh::ConfigLayer> layers;
  if (!checked.providers_config.empty()) {
    layers.push_back({.path = checked.providers_config});
  }
  layers.push_back({.value = own});
  host.configure_layers(layers);
}

bh::Value config_for(const CheckedPlugin& checked, bh::View schema) {
  if (!checked.config.is_null() || bh::Host::check_schema(schema, bh::map())) {
    return checked.config;
  }
  const std::vector<bh::Value> samples = samples_of(schema);
  return samples.empty() ? bh::Value() : samples.front();
}

CheckPlan make_check_plan(const CheckedPlugin& checked) {
  const bh::Host host;
  CheckedPlugin patient = checked; // `--timeout` is for the plugin, and not for a helper's start
  patient.timeout_ms = std::max(checked.timeout_ms, 30'000U);
  configure_checked(host, patient,
                    bh::map({{"config", checked.config}, {"sandbox", sandbox_of(checked)}}),
                    bh::list());
  host.plan();
  host.run(BH_PHASE_BOOTED);
  CheckPlan plan{host.report(), host.describe(checked_id), {}};
  const bh::ReportView planned(plan.report);
  const bh::PluginView entry = planned.plugin(checked_id);
  if (plan.description.is_null()) {
    // The report's fix is about an entry of a config, and there is none.
    throw bh::Exception(BH_ERROR_FAILED, std::string(entry.cause().message()));
  }
  plan.config = config_for(checked, plan.description["config"]);
  plan.is_confined = is_fully_confined(entry);
  // A process that is confined cannot start the helper of a provider.
  const auto is_isolated_provider = [](bh::PluginView each) {
    return each.id() != checked_id && each.is_isolated();
  };
  plan.must_be_isolated = checked.is_isolated || entry.pool();
  plan.runs_in_helper =
      checked.is_python() || plan.must_be_isolated ||
      (entry.sandbox() && std::ranges::any_of(planned.plugins(), is_isolated_provider));
  plan.calls = plan_calls(checked, plan.description, plan.is_confined || checked.calls_all);
  return plan;
}

// Its file is the trial's own, so the plugin may have all of it.
bh::Value bundled_provider(const std::string& service) {
  if (service == "sessions") {
    return bh::map({{"id", service}, {"use", "session-cache"}});
  }
  const bh::Value access = bh::map({{checked_id, bh::map({{"write", bh::list({"*"})}})},
                                    {"*", bh::map({{"write", bh::list({"*"})}})}});
  return bh::map({{"id", service}, {"use", service}, {"config", bh::map({{"access", access}})}});
}

bool is_provided(bh::ReportView plan, bh::View service) {
  return std::ranges::any_of(plan.plugins(), [&](bh::PluginView plugin) {
    return std::ranges::any_of(plugin.manifest()["provides"].items(),
                               [&](bh::View offer) { return offer["service"] == service; });
  });
}

// The watchdog's line is the only sign of a loop that never runs again.
bh::HostOptions check_host_options(const CheckedPlugin& checked, int instance) {
  const auto log = [&checked](bh_log_level, const char*, const char* message) {
    if (std::string_view(message).starts_with("one callback of checked has kept the loop")) {
      checked.fault("blocked_loop", fmt::format("one callback kept the loop for more than {} ms",
                                                checked.timeout_ms / 2));
    }
  };
  return {.home = fmt::format("{}/{}", checked.home, instance),
          .flags = BH_HOST_NO_STORED_REPORT,
          .log = log,
          .log_level = BH_LOG_ERROR};
}

} // namespace

const CheckPlan& plan_of(const CheckedPlugin& checked) {
  static const CheckPlan plan = make_check_plan(checked);
  return plan;
}

CheckHost::CheckHost(const CheckedPlugin& checked, Stress stress, int instance)
    : checked_(checked), stress_(stress), host_(check_host_options(checked, instance)) {
  bh::Value bundled = bh::list();
  for (const bh::View need : plan_of(checked).description["needs"].items()) {
    const std::string service(need["service"].string());
    const bool missing = stress == Stress::no_services;
    if (is_provided(bh::ReportView(plan_of(checked).report), need["service"]) ||
        (missing && need["optional"].bool_or(false))) {
      continue;
    }
    if (!missing && (service == "credentials" || service == "sessions")) {
      bundled.push(bundled_provider(service));
    } else {
      provide_fake(service,
                   std::max(static_cast<std::uint32_t>(need["min_version"].integer_or(1)), 1U));
    }
  }
  // A library is confined with its whole process, whatever the folder that it lies in says.
  bh::Value keys =
      plan_of(checked).runs_in_helper
          ? bh::map({{"sandbox", sandbox_of(checked)}, {"isolation", "process"}})
          : bh::map({{"sandbox", false}, {"memory_limit", "off"}, {"cpu_limit", "off"}});
  if (stress == Stress::no_descriptors) {
    keys.set("fds", bh::map({{"reserve", 0}, {"limit", 0}}));
  }
  configure_checked(host_, checked, keys.set("config", plan_of(checked).config),
                    std::move(bundled));
  host_.start();
}

void CheckHost::provide_fake(const std::string& service, std::uint32_t version) {
  host_.provide(service, version, [this](const bh::Call& call) {
    ++fake_calls_;
    if (stress_ == Stress::stop_at_first_call && host_.phase() == BH_PHASE_BOOTING) {
      return host_.stop();
    }
    host_.context().after(fake_reply_delay_ms, [this, request = call.request] {
      if (stress_ == Stress::no_services) {
        request.fail({BH_ERROR_UNAVAILABLE, "the provider has gone"});
      } else {
        request.reply();
      }
    });
  });
}

bh::Value CheckHost::plugin() const {
  const bh::Value report = host_.report();
  return bh::ReportView(report).plugin(checked_id).raw();
}

bool CheckHost::await_start() const {
  host_.run(BH_PHASE_BOOTED);
  const bh::Value latest = plugin();
  const bh::PluginView entry(latest);
  const std::string why(entry.cause().message());
  if (entry.runs()) {
    return true;
  }
  if (entry.cause().code() == bh::CauseCode::start_timeout &&
      why.find("the attempt before") == std::string::npos) {
    checked_.fault("unanswered", "`start` was never answered: " + why);
  } else if (stress_ == Stress::none) {
    checked_.fault("start_failed", why.empty() ? "a plugin that it needs did not start" : why);
  }
  return false;
}

void CheckHost::call_services() const {
  for (const CheckCall& call : plan_of(checked_).calls.calls) {
    const std::uint64_t began_ns = host_.context().now_ns();
    const int fake_calls_before = fake_calls_;
    const CheckAnswer answer = make_call(host_, checked_, call);
    // A provider may pass on a timeout of its own, and that is an answer.
    if (answer.reply.status() == BH_ERROR_TIMEOUT && call.described["yields"].is_null() &&
        (host_.context().now_ns() - began_ns) / 1'000'000 >= checked_.timeout_ms) {
      checked_.fault("unanswered",
                     fmt::format("a call of {}.{} was never answered", call.service, call.method));
    }
    // A plugin in a helper does not take this process with it.
    if (const bh_status status = answer.reply.status();
        status == BH_ERROR_UNAVAILABLE || status == BH_ERROR_CRASHED || status == BH_ERROR_HUNG) {
      report_death();
    }
    // An answer that rests on a stand-in's null says nothing about the plugin.
    if (stress_ == Stress::none && fake_calls_ == fake_calls_before) {
      check_answer(checked_, call, answer);
    }
  }
}

void CheckHost::report_death() const {
  const bh::Value latest = plugin();
  const bh::CrashView crash = bh::PluginView(latest).last_crash();
  for (const auto& [cause, fault] : {std::pair(bh::CauseCode::crashed, "crashed"),
                                     {bh::CauseCode::exited, "crashed"},
                                     {bh::CauseCode::heartbeat_missed, "blocked_loop"},
                                     {bh::CauseCode::call_timeout, "unanswered"},
                                     {bh::CauseCode::abandoned_job, "stuck_job"}}) {
    if (crash.code() == cause) {
      checked_.fault(fault, with_frames(crash.message(), crash.backtrace()));
    }
  }
}

void CheckHost::restart() const {
  host_.restart(checked_id);
  host_.run(BH_PHASE_BOOTED);
}

bh::Value survey_of(const bh::Host& host) {
  bh::Result<bh::Value> survey = host.wait(bh::Quota(host.context()).survey());
  return survey ? *std::move(survey) : bh::Value();
}

void CheckHost::finish() const {
  report_death();
  host_.stop();
  host_.run(BH_PHASE_STOPPED);
  report_death();
  const bh::Value report = host_.report();
  for (const bh::DenialView denial :
       bh::ReportView(report).plugin(checked_id).sandbox().denials()) {
    report_denial(checked_, denial.what(), denial.grant());
  }
  for (const bh::EventView event : bh::ReportView(report).events()) {
    const std::string_view code = event.plugin() == checked_id ? event.code() : "";
    if (code == "stop_timeout" || code == "stuck") {
      checked_.fault(code == "stuck" ? "stuck_job" : "unanswered", std::string(event.message()));
    }
  }
}

} // namespace bulkhead::cli
