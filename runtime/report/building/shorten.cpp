#include "report/building/shorten.hpp"

#include <bulkhead/cpp/report_view.hpp>

#include "value/json.hpp"
#include "value/packed.hpp"
#include "value/stray_bytes.hpp"

namespace bulkhead {
namespace {

// The rest is room for what a reader adds, such as the host's death.
constexpr std::size_t largest_report = BH_VALUE_MAX_SIZE - (std::size_t{1} << 20U);
constexpr std::size_t small_details = 4096;
constexpr int last_shortening = 4;

bool fits(View value, std::size_t most) {
  const Result<std::size_t> size = measure_value(value);
  return size && *size <= most;
}

Value shorten_plugin(View plugin, int step) {
  Value shorter = bh::map();
  for (const auto& [key, value] : plugin.members()) {
    const std::string_view name = View(key).string();
    if (name == "details" && (step > 1 || !fits(value, small_details))) {
      const View summary = View(value)["summary"];
      shorter.add(name, summary.is(BH_STRING)
                            ? bh::map({{"summary", summary.string().substr(0, 200)}})
                            : bh::map());
    } else if (name == "usage" && step > 1) {
      shorter.add(name, Value(View(value))
                            .set("methods", bh::list())
                            .set("slowest_calls", bh::list())
                            .set("failed_calls", bh::list()));
    } else {
      shorter.add(name, View(value));
    }
  }
  return shorter;
}

void shorten(Value& report, int step) {
  const std::size_t most_active = step < 3 ? SIZE_MAX : step == 3 ? 10'000 : 100;
  const std::size_t most_in_all = step < last_shortening ? SIZE_MAX : 1000;
  std::int64_t left_out = report["plugins_left_out"].integer_or(0);
  std::size_t active = 0;
  Value plugins = bh::list();
  for (const View plugin : report["plugins"].items()) {
    const auto state = bh::PluginView(plugin).state();
    if (plugins.size() < most_in_all &&
        ((state != bh::PluginState::active && state != bh::PluginState::idle) ||
         ++active <= most_active)) {
      plugins.push(shorten_plugin(plugin, step));
    } else {
      ++left_out;
    }
  }
  report.set("plugins", std::move(plugins))
      .set("shortened", true)
      .set("plugins_left_out", left_out);
}

} // namespace

Value fit_as_value(Value report) {
  report = with_all_as_text(std::move(report));
  for (int step = 1; step <= last_shortening && !fits(report, largest_report); ++step) {
    shorten(report, step);
  }
  return report;
}

// Escapes can make the text several times as large as the value.
std::string fit_as_json(Value report) {
  std::string json = write_json(report);
  for (int step = 1; step <= last_shortening && json.size() > largest_report; ++step) {
    shorten(report, step);
    json = write_json(report);
  }
  return json;
}

} // namespace bulkhead
