// The report as Prometheus's metrics.
#include <bulkhead/cpp/report_view.hpp>
#include <bulkhead/service.h>
#include <fmt/format.h>

#include <cmath>
#include <unordered_map>
#include <vector>

#include "report/rendering/renderers.hpp"
#include "text/printable.hpp"

namespace bulkhead {
namespace {

// `name="value"`. Prometheus refuses a whole page for one byte that is not UTF-8.
std::string metric_label(std::string_view name, std::string_view value) {
  std::string text = fmt::format("{}=\"", name);
  for (const char byte : printable_line(value)) {
    text += byte == '\\' || byte == '"' ? "\\" : "";
    text += byte;
  }
  return text + '"';
}

// One metric and its samples. It is written when the next one begins, if it has any.
class MetricsPage {
public:
  void begin(std::string_view name, std::string_view type, std::string_view help) {
    write_metric();
    name_ = fmt::format("bulkhead_{}", name);
    heading_ = fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name_, help, type);
  }

  // Two names can become one when they are made printable. A series may appear only once, so their
  // values are added.
  void add(const std::string& labels, double value, std::string_view suffix = "") {
    if (!std::isfinite(value)) {
      return;
    }
    std::string series = name_ + std::string(suffix) + (labels.empty() ? "" : "{" + labels + "}");
    const auto [place, is_new] = places_.emplace(series, samples_.size());
    if (is_new) {
      samples_.emplace_back(std::move(series), 0);
    }
    samples_[place->second].second += value;
  }

  std::string finish() {
    write_metric();
    return std::move(text_);
  }

private:
  void write_metric() {
    text_ += samples_.empty() ? "" : heading_;
    for (const auto& [series, value] : samples_) {
      text_ += fmt::format("{} {:.15g}\n", series, value);
    }
    samples_.clear();
    places_.clear();
  }

  std::string text_;
  std::string name_;
  std::string heading_;
  std::vector<std::pair<std::string, double>> samples_;
  std::unordered_map<std::string, std::size_t> places_;
};

class MetricsWriter {
public:
  explicit MetricsWriter(bh::ReportView report) : report_(report) {
    for (const bh::PluginView plugin : report.plugins()) {
      parties_.push_back({metric_label("plugin", plugin.id()), plugin, plugin.usage()});
    }
    parties_.push_back({metric_label("plugin", BH_HOST_ID), {}, report.host_usage()});
  }

  std::string write() {
    write_host();
    write_states();
    write_descriptors();
    write_usage();
    write_pools();
    write_methods();
    return page_.finish();
  }

private:
  // A plugin, or the host, which has only a `usage`.
  struct Party {
    std::string labels;
    bh::PluginView plugin;
    bh::UsageView usage;
  };

  static bh::PluginView plugin_of(const Party& party) { return party.plugin; }
  static bh::QuotaView quota_of(const Party& party) { return party.plugin.fds(); }
  static bh::UsageView usage_of(const Party& party) { return party.usage; }
  static bh::PoolView pool_of(const Party& party) { return party.plugin.pool(); }
  static bh::HelperUsageView helper_of(const Party& party) { return party.usage.helper(); }

  // The report has times in milliseconds.
  static double in_unit_of(std::string_view name, auto number) {
    return static_cast<double>(number) /
           (name.find("_seconds") != std::string_view::npos ? 1000 : 1);
  }

  template <class Part, class Number>
  void write_one(std::string_view name, std::string_view help, Part part,
                 Number (Part::*read)() const) {
    page_.begin(name, "gauge", help);
    if (part) {
      page_.add("", in_unit_of(name, (part.*read)()));
    }
  }

  template <class Part, class Number>
  void write_each(std::string_view name, std::string_view help, Part (*part_of)(const Party&),
                  Number (Part::*read)() const) {
    page_.begin(name, name.ends_with("_total") ? "counter" : "gauge", help);
    for (const Party& party : parties_) {
      if (const Part part = part_of(party)) {
        page_.add(party.labels, in_unit_of(name, (part.*read)()));
      }
    }
  }

  void write_host() {
    page_.begin("build_info", "gauge", "The release of Bulkhead.");
    page_.add(metric_label("version", report_.instance().version()), 1);
    page_.begin("outcome", "gauge", "1 for the verdict that the host has, and 0 for the others.");
    for (const std::string_view outcome : bh::Names<bh::HostOutcome>::all) {
      page_.add(metric_label("outcome", outcome), report_.outcome_name() == outcome ? 1 : 0);
    }
    write_one("boot_duration_seconds", "Until every plugin had started or failed.", report_,
              &bh::ReportView::boot_ms);
  }

  void write_states() {
    page_.begin("plugin_state", "gauge",
                "1 for the state that a plugin has, and 0 for the others.");
    for (const Party& party : parties_) {
      for (const std::string_view state : bh::Names<bh::PluginState>::all) {
        if (party.plugin) {
          page_.add(party.labels + "," + metric_label("state", state),
                    party.plugin.state_name() == state ? 1 : 0);
        }
      }
    }
    write_each("plugin_restarts_total", "Starts after a failure.", plugin_of,
               &bh::PluginView::restarts);
  }

  void write_descriptors() {
    const bh::BudgetView all = report_.descriptors();
    write_one("descriptors_limit", "The limit of the process.", all, &bh::BudgetView::limit);
    write_one("descriptors_budget", "What all plugins may hold.", all, &bh::BudgetView::budget);
    write_one("descriptors_in_use", "What is charged to the budget.", all, &bh::BudgetView::in_use);
    write_one("descriptors_open", "Open at the last audit.", all, &bh::BudgetView::open);
    write_one("descriptors_unaccounted", "Open outside any quota.", all,
              &bh::BudgetView::unaccounted);
    write_each("plugin_descriptors", "Descriptors that a plugin holds.", quota_of,
               &bh::QuotaView::in_use);
    write_each("plugin_descriptors_limit", "The most that a plugin may hold.", quota_of,
               &bh::QuotaView::limit);
    write_each("plugin_descriptors_raw", "Those that it probably opened outside its quota.",
               quota_of, &bh::QuotaView::likely_raw);
    write_each("plugin_descriptors_denied_total", "Requests that its quota refused.", quota_of,
               &bh::QuotaView::denied);
  }

  void write_usage() {
    write_each("plugin_calls_total", "Calls that a plugin has served.", usage_of,
               &bh::UsageView::calls);
    write_each("plugin_errors_total", "Those of them that failed.", usage_of,
               &bh::UsageView::errors);
    write_each("plugin_loop_seconds_total", "Time in its callbacks.", usage_of,
               &bh::UsageView::loop_ms);
    write_each("plugin_job_seconds_total", "Time in its jobs.", usage_of, &bh::UsageView::job_ms);
    write_each("helper_cpu_seconds_total", "CPU time of an isolated plugin.", helper_of,
               &bh::HelperUsageView::cpu_ms);
    write_each("helper_memory_bytes", "Memory of an isolated plugin.", helper_of,
               &bh::HelperUsageView::memory_bytes);
    page_.begin("plugin_queued", "gauge", "The depth of each of a plugin's queues.");
    for (const Party& party : parties_) {
      for (const auto& [queue, depth] : {std::pair("calls", party.usage.queued_calls()),
                                         {"operations", party.usage.queued_operations()},
                                         {"jobs", party.usage.queued_jobs()}}) {
        if (party.usage) {
          page_.add(party.labels + "," + metric_label("queue", queue), static_cast<double>(depth));
        }
      }
    }
  }

  void write_pools() {
    write_each("pool_size", "The instances that a pool is to have.", pool_of, &bh::PoolView::size);
    page_.begin("pool_instances", "gauge", "A pool's instances in each state.");
    for (const Party& party : parties_) {
      for (const char* const state : {"starting", "idle", "busy", "stopping", "spare"}) {
        if (const bh::PoolView pool = pool_of(party)) {
          page_.add(party.labels + "," + metric_label("state", state),
                    static_cast<double>(pool.count_instances(state)));
        }
      }
    }
    write_each("pool_waiting_calls", "Calls that wait for a free instance.", pool_of,
               &bh::PoolView::waiting_calls);
    write_each("pool_started_total", "Instances that have started.", pool_of,
               &bh::PoolView::started);
    write_each("pool_recycled_total", "Instances that were recycled.", pool_of,
               &bh::PoolView::recycled);
    write_each("pool_ended_in_calls_total", "Instances that crashed or hung in a call.", pool_of,
               &bh::PoolView::ended_in_calls);
    write_each("pool_failed_total", "Instances that could not start, or ended outside a call.",
               pool_of, &bh::PoolView::failed);
  }

  template <class Write> void for_each_method(Write write) const {
    for (const Party& party : parties_) {
      for (const bh::MethodUsageView method : party.usage.methods()) {
        write(fmt::format("{},{},{}", party.labels, metric_label("service", method.service()),
                          metric_label("method", method.method())),
              method);
      }
    }
  }

  void write_methods() {
    page_.begin("call_errors_total", "counter", "Calls of a method that failed.");
    for_each_method([this](const std::string& labels, bh::MethodUsageView method) {
      page_.add(labels, static_cast<double>(method.errors()));
    });
    page_.begin("call_duration_seconds", "histogram", "How long the calls of a method took.");
    const std::vector<std::int64_t> bounds = report_.latency_bounds_us();
    for_each_method([&](const std::string& labels, bh::MethodUsageView method) {
      std::vector<std::int64_t> latency = method.latency();
      latency.resize(bounds.size() + 1);
      double count = 0;
      for (std::size_t index = 0; index < latency.size(); ++index) {
        count += static_cast<double>(latency[index]);
        const std::string bound = index == bounds.size()
                                      ? "+Inf"
                                      : fmt::format("{}", static_cast<double>(bounds[index]) / 1e6);
        page_.add(labels + "," + metric_label("le", bound), count, "_bucket");
      }
      page_.add(labels, method.total_ms() / 1000, "_sum");
      page_.add(labels, count, "_count");
    });
  }

  bh::ReportView report_;
  std::vector<Party> parties_;
  MetricsPage page_;
};

} // namespace

std::string metrics_text(View stored) {
  return MetricsWriter(bh::ReportView(stored)).write();
}

} // namespace bulkhead
