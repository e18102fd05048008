#include "report/rendering/metrics_text.hpp"

#include <bulkhead/service.h>
#include <fmt/format.h>

#include <cmath>
#include <unordered_map>
#include <vector>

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

std::optional<double> number_in(View value, double per_unit = 1) {
  const double number = value.double_or(std::nan(""));
  return std::isfinite(number) ? std::optional(number / per_unit) : std::nullopt;
}

std::optional<double> seconds_in(View time_ms) {
  return number_in(time_ms, 1000);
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
  void add(const std::string& labels, std::optional<double> value, std::string_view suffix = "") {
    if (!value) {
      return;
    }
    std::string series = name_ + std::string(suffix) + (labels.empty() ? "" : "{" + labels + "}");
    const auto [place, is_new] = places_.emplace(series, samples_.size());
    if (is_new) {
      samples_.emplace_back(std::move(series), 0);
    }
    samples_[place->second].second += *value;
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
  explicit MetricsWriter(View report) : report_(report) {
    for (const View plugin : report["plugins"].items()) {
      parties_.push_back({metric_label("plugin", plugin["id"].string()), plugin, plugin["usage"]});
    }
    parties_.push_back({metric_label("plugin", BH_HOST_ID), {}, report["host_usage"]});
  }

  std::string write() {
    write_host();
    write_states();
    write_descriptors();
    write_usage();
    write_methods();
    return page_.finish();
  }

private:
  // A plugin, or the host, which has only a `usage`.
  struct Party {
    std::string labels;
    View plugin;
    View usage;
  };

  void write_one(std::string_view name, std::string_view help, std::optional<double> value) {
    page_.begin(name, "gauge", help);
    page_.add("", value);
  }

  void write_each(std::string_view name, std::string_view help,
                  std::optional<double> (*read)(const Party&)) {
    page_.begin(name, name.ends_with("_total") ? "counter" : "gauge", help);
    for (const Party& party : parties_) {
      page_.add(party.labels, read(party));
    }
  }

  void write_host() {
    page_.begin("build_info", "gauge", "The release of Bulkhead.");
    page_.add(metric_label("version", report_["instance"]["version"].string()), 1);
    page_.begin("outcome", "gauge", "1 for the verdict that the host has, and 0 for the others.");
    for (const std::string_view outcome : {"ready", "degraded", "failed"}) {
      page_.add(metric_label("outcome", outcome), report_["outcome"].string() == outcome ? 1 : 0);
    }
    write_one("boot_duration_seconds", "Until every plugin had started or failed.",
              seconds_in(report_["boot_ms"]));
  }

  void write_states() {
    page_.begin("plugin_state", "gauge",
                "1 for the state that a plugin has, and 0 for the others.");
    for (const Party& party : parties_) {
      for (const std::string_view state :
           {"starting", "active", "degraded", "waiting", "failed", "disabled", "stopped", "idle"}) {
        if (!party.plugin.is_null()) {
          page_.add(party.labels + "," + metric_label("state", state),
                    party.plugin["state"].string() == state ? 1 : 0);
        }
      }
    }
    write_each("plugin_restarts_total", "Starts after a failure.",
               [](const Party& each) { return number_in(each.plugin["restarts"]); });
  }

  void write_descriptors() {
    const View all = report_["descriptors"];
    write_one("descriptors_limit", "The limit of the process.", number_in(all["limit"]));
    write_one("descriptors_budget", "What all plugins may hold.", number_in(all["budget"]));
    write_one("descriptors_in_use", "What is charged to the budget.", number_in(all["in_use"]));
    write_one("descriptors_open", "Open at the last audit.", number_in(all["open"]));
    write_one("descriptors_unaccounted", "Open outside any quota.", number_in(all["unaccounted"]));
    write_each("plugin_descriptors", "Descriptors that a plugin holds.",
               [](const Party& each) { return number_in(each.plugin["fds"]["in_use"]); });
    write_each("plugin_descriptors_limit", "The most that a plugin may hold.",
               [](const Party& each) { return number_in(each.plugin["fds"]["limit"]); });
    write_each("plugin_descriptors_raw", "Those that it probably opened outside its quota.",
               [](const Party& each) { return number_in(each.plugin["fds"]["likely_raw"]); });
    write_each("plugin_descriptors_denied_total", "Requests that its quota refused.",
               [](const Party& each) { return number_in(each.plugin["fds"]["denied"]); });
  }

  void write_usage() {
    write_each("plugin_calls_total", "Calls that a plugin has served.",
               [](const Party& each) { return number_in(each.usage["calls"]); });
    write_each("plugin_errors_total", "Those of them that failed.",
               [](const Party& each) { return number_in(each.usage["errors"]); });
    write_each("plugin_loop_seconds_total", "Time in its callbacks.",
               [](const Party& each) { return seconds_in(each.usage["loop_ms"]); });
    write_each("plugin_job_seconds_total", "Time in its jobs.",
               [](const Party& each) { return seconds_in(each.usage["job_ms"]); });
    write_each("helper_cpu_seconds_total", "Processor time of an isolated plugin.",
               [](const Party& each) { return seconds_in(each.usage["helper"]["cpu_ms"]); });
    write_each("helper_memory_bytes", "Memory of an isolated plugin.",
               [](const Party& each) { return number_in(each.usage["helper"]["memory_bytes"]); });
    page_.begin("plugin_queued", "gauge", "The depth of each of a plugin's queues.");
    for (const Party& party : parties_) {
      for (const std::string_view queue : {"calls", "operations", "jobs"}) {
        page_.add(party.labels + "," + metric_label("queue", queue),
                  number_in(party.usage["queued"][queue]));
      }
    }
  }

  template <class Write> void for_each_method(Write write) const {
    for (const Party& party : parties_) {
      for (const View method : party.usage["methods"].items()) {
        write(fmt::format("{},{},{}", party.labels,
                          metric_label("service", method["service"].string()),
                          metric_label("method", method["method"].string())),
              method);
      }
    }
  }

  void write_methods() {
    page_.begin("call_errors_total", "counter", "Calls of a method that failed.");
    for_each_method([this](const std::string& labels, View method) {
      page_.add(labels, number_in(method["errors"]));
    });
    page_.begin("call_duration_seconds", "histogram", "How long the calls of a method took.");
    for_each_method([this](const std::string& labels, View method) {
      const std::span<const bh_value> bounds = report_["latency_bounds_us"].items();
      double count = 0;
      for (std::size_t index = 0; index <= bounds.size(); ++index) {
        count += number_in(method["latency"].at(index)).value_or(0);
        const std::string bound =
            index == bounds.size() ? "+Inf"
                                   : fmt::format("{}", number_in(bounds[index], 1e6).value_or(0));
        page_.add(labels + "," + metric_label("le", bound), count, "_bucket");
      }
      page_.add(labels, seconds_in(method["total_ms"]).value_or(0), "_sum");
      page_.add(labels, count, "_count");
    });
  }

  View report_;
  std::vector<Party> parties_;
  MetricsPage page_;
};

} // namespace

std::string metrics_text(View report) {
  return MetricsWriter(report).write();
}

} // namespace bulkhead
