#include "top_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <vector>

#include "text/printable.hpp"
#include "top_cpu.hpp"

namespace bulkhead::cli {
namespace {

constexpr std::size_t widest_top_id = 32;

// The calls of all of a plugin's methods, by bucket.
std::vector<double> latency_counts(bh::UsageView usage, std::size_t buckets) {
  std::vector<double> counts(buckets);
  for (const bh::MethodUsageView method : usage.methods()) {
    const std::vector<std::int64_t> latency = method.latency();
    for (std::size_t index = 0; index < std::min(buckets, latency.size()); ++index) {
      counts[index] += static_cast<double>(latency[index]);
    }
  }
  return counts;
}

// The upper bound of the bucket that holds the 99th percentile: of the calls since `earlier` if
// there were any, and otherwise of all. For the last bucket, which has none, its lower bound.
bh::Value percentile_99_us(const std::vector<std::int64_t>& bounds, bh::UsageView usage,
                           bh::UsageView earlier) {
  std::vector<double> counts = latency_counts(usage, bounds.size() + 1);
  if (usage.calls() > earlier.calls()) {
    std::ranges::transform(counts, latency_counts(earlier, counts.size()), counts.begin(),
                           std::minus());
  }
  std::partial_sum(counts.begin(), counts.end(), counts.begin());
  if (counts.back() <= 0 || bounds.empty()) {
    return {};
  }
  const auto bucket =
      std::ranges::find_if(counts, [&](double below) { return below >= counts.back() * 0.99; });
  return bounds.at(std::min<std::size_t>(bucket - counts.begin(), bounds.size() - 1));
}

bh::Value top_row(const std::vector<std::int64_t>& bounds, bh::PluginView plugin,
                  bh::PluginView earlier_plugin, const CpuBetween& cpu, double elapsed_ms) {
  const bh::UsageView usage = plugin.usage();
  const bh::UsageView earlier = earlier_plugin.usage();
  const auto per_ms = [&](auto now, auto before, double scale) {
    const double growth = static_cast<double>(now) - static_cast<double>(before);
    return earlier ? bh::Value(std::max(growth, 0.0) * scale / elapsed_ms) : bh::Value();
  };
  // Another user's host may claim any number, and the sum must not overflow.
  const auto plausible = [](std::int64_t count) {
    return std::clamp<std::int64_t>(count, 0, UINT32_MAX);
  };
  return bh::map(
      {{"id", plugin.id()},
       {"state", plugin.state_name()},
       {"cpu_percent", earlier ? bh::Value(cpu.percent_of(earlier_plugin, plugin)) : bh::Value()},
       {"pending_calls", usage.queued_calls()},
       {"jobs", usage.queued_jobs()},
       {"calls", usage.calls()},
       {"calls_per_second", per_ms(usage.calls(), earlier.calls(), 1000)},
       {"errors", usage.errors()},
       {"p99_us", percentile_99_us(bounds, usage, earlier)},
       {"loop_ms", usage.loop_ms()},
       {"loop_percent", per_ms(usage.loop_ms(), earlier.loop_ms(), 100)},
       {"memory_bytes", usage.helper() ? bh::Value(usage.helper().memory_bytes()) : bh::Value()},
       {"descriptors", plausible(plugin.fds().in_use()) + plausible(plugin.fds().likely_raw())}});
}

struct DisplayUnit {
  const char* name;
  double size;
};

// In the first of the units in which it has at most three digits before the point.
std::string in_units(bh::View value, std::initializer_list<DisplayUnit> units) {
  if (value.is_null()) {
    return "-";
  }
  const double number = value.double_or(0);
  const DisplayUnit* unit = units.begin();
  while (number / unit->size >= 999.5 && unit + 1 != units.end()) {
    ++unit;
  }
  const double shown = number / unit->size;
  return fmt::format("{:.{}f}{}", shown, unit != units.begin() && shown < 9.95 ? 1 : 0, unit->name);
}

std::string short_count(bh::View count) {
  return in_units(count, {{"", 1}, {"k", 1e3}, {"M", 1e6}, {"G", 1e9}, {"T", 1e12}});
}

std::string short_time(bh::View time_us) {
  return in_units(time_us, {{"us", 1}, {"ms", 1e3}, {"s", 1e6}, {"m", 60e6}, {"h", 3600e6}});
}

} // namespace

bh::Value top_rows(bh::ReportView report, bh::ReportView earlier, double elapsed_ms) {
  std::map<std::string_view, bh::PluginView> earlier_plugins;
  for (const bh::PluginView plugin : earlier.plugins()) {
    earlier_plugins[plugin.id()] = plugin;
  }
  const std::vector<std::int64_t> bounds = report.latency_bounds_us();
  const CpuBetween cpu(earlier, report, elapsed_ms);
  std::vector<bh::Value> rows;
  for (const bh::PluginView plugin : report.plugins()) {
    rows.push_back(top_row(bounds, plugin, earlier_plugins[plugin.id()], cpu, elapsed_ms));
  }
  std::ranges::stable_sort(rows, std::greater(), [](const bh::Value& row) {
    const auto state = bh::from_name<bh::PluginState>(row["state"].string());
    return std::tuple(state != bh::PluginState::active && state != bh::PluginState::disabled &&
                          state != bh::PluginState::idle,
                      std::round(row["cpu_percent"].double_or(0)),
                      row["pending_calls"].integer_or(0), row["loop_ms"].double_or(0));
  });
  bh::Value list = bh::list();
  for (bh::Value& row : rows) {
    list.push(std::move(row));
  }
  return list;
}

std::string top_table(bh::View rows, std::size_t most_lines) {
  const std::size_t shown = rows.size() < most_lines ? rows.size() : most_lines - 2;
  std::size_t width = 6;
  for (const bh::View row : rows.items()) {
    width = std::clamp(row["id"].size(), width, widest_top_id);
  }
  constexpr std::string_view layout =
      "{1:{0}.{0}}  {2:8} {3:>4} {4:>5} {5:>7} {6:>5} {7:>7} {8:>6} {9:>5} {10:>6} {11:>4}\n";
  std::string text = fmt::format(layout, width, "PLUGIN", "STATE", "CPU%", "LOOP%", "PENDING",
                                 "CALLS", "CALLS/S", "ERRORS", "P99", "MEMORY", "FDS");
  for (const bh::View row : rows.items().first(shown)) {
    text += fmt::format(
        layout, width, printable_line(row["id"].string()), printable_line(row["state"].string()),
        short_count(row["cpu_percent"]), short_count(row["loop_percent"]),
        short_count(row["pending_calls"]), short_count(row["calls"]),
        short_count(row["calls_per_second"]), short_count(row["errors"]), short_time(row["p99_us"]),
        in_units(row["memory_bytes"], {{"B", 1}, {"K", 0x1p10}, {"M", 0x1p20}, {"G", 0x1p30}}),
        short_count(row["descriptors"]));
  }
  return shown == rows.size() ? text : text + fmt::format("({} more)\n", rows.size() - shown);
}

} // namespace bulkhead::cli
