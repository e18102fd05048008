#include "report/building/publisher.hpp"

#include "report/building/report.hpp"
#include "report/building/usage.hpp"
#include "text/quantities.hpp"

namespace bulkhead {
namespace {

constexpr std::uint32_t shortest_publish_delay_ms = 100;
constexpr std::uint32_t usage_check_ms = 2000;

// So that the report of a host that runs is never much older than a minute.
constexpr std::uint32_t most_quiet_checks = 30;

// However large the report, building it takes at most this share of the loop's time.
constexpr std::uint64_t rest_per_work = 50;

} // namespace

Publisher::Publisher(const ReportSources& sources, TimerQueue& timers)
    : sources_(sources), delay_(timers, [this] { publish_now(); }),
      usage_check_(timers, [this] { check_usage(); }), delay_ms_(shortest_publish_delay_ms) {}

void Publisher::follow_usage() {
  usage_check_.start(usage_check_ms);
}

std::uint64_t Publisher::usage_now() const {
  std::uint64_t mixed = usage_fingerprint(sources_.host, std::nullopt);
  for (const PluginNode* plugin : sources_.supervisor.plugins()) {
    mixed = mixed * 31 + usage_fingerprint(*plugin, helper_usage_of(*plugin));
  }
  return mixed;
}

void Publisher::check_usage() {
  if (!store) {
    return;
  }
  follow_usage();
  if (usage_now() != published_usage_ || ++quiet_checks_ >= most_quiet_checks) {
    changed();
  } else {
    repair();
  }
}

void Publisher::changed() {
  if (store && !delay_.running()) {
    delay_.start(delay_ms_);
  }
}

void Publisher::publish_now() try {
  delay_.stop();
  if (store && frozen_.is_null()) {
    const std::uint64_t began = sources_.shared.loop.now_ns();
    const std::lock_guard lock(mutex_);
    std::vector<PluginNode::SharedState> states;
    for (PluginNode* plugin : sources_.supervisor.plugins()) {
      states.push_back(plugin->share_state());
    }
    latest_ = build_report(sources_);
    latest_states_ = std::move(states);
    published_usage_ = usage_now();
    quiet_checks_ = 0;
    store(latest_, false);
    const std::uint64_t rest_ms =
        (sources_.shared.loop.now_ns() - began) * rest_per_work / ns_per_ms;
    delay_ms_ = std::max(shortest_publish_delay_ms, static_cast<std::uint32_t>(rest_ms));
  }
} catch (const std::bad_alloc&) {
}

void Publisher::freeze() try {
  if (store) {
    frozen_ = build_report(sources_);
  }
} catch (const std::bad_alloc&) {
}

void Publisher::publish_last() try {
  delay_.stop();
  if (!store) {
    return;
  }
  Value report = frozen_.is_null() ? build_report(sources_) : std::move(frozen_);
  report.set("instance", Value(report["instance"])
                             .set("phase", name_of(bh::HostPhase::stopped))
                             .set("running", false)
                             .set("stored_at", utc_now_text()));
  report.set("events", build_events(sources_));
  const std::lock_guard lock(mutex_);
  std::exchange(store, nullptr)(report, true);
} catch (const std::bad_alloc&) {
  const std::lock_guard lock(mutex_);
  store = nullptr;
}

void Publisher::publish_blocked(const std::string& culprit, const Error& error) {
  const std::lock_guard lock(mutex_);
  if (!store || latest_.is_null()) {
    return;
  }
  Value plugins = bh::list();
  for (std::size_t index = 0; index < latest_["plugins"].size(); ++index) {
    Value plugin = latest_["plugins"].at(index);
    if (latest_["plugins"].size() == latest_states_.size()) { // unless some were left out
      plugin.set("state", name_of(latest_states_[index]->load()));
    }
    if (plugin["id"].string() == culprit) {
      plugin.set("cause", describe_cause(sources_.shared.log,
                                         {CauseCode::loop_blocked, CausePhase::run, error}));
    }
    plugins.push(std::move(plugin));
  }
  Value events = latest_["events"];
  events.push(describe_event(sources_, {sources_.shared.loop.now_ns(), BH_LOG_ERROR, "loop_blocked",
                                        culprit, error.reason}));
  Value report = latest_;
  report.set("outcome", name_of(bh::HostOutcome::degraded))
      .set("plugins", std::move(plugins))
      .set("events", std::move(events));
  store(report, false);
}

} // namespace bulkhead
