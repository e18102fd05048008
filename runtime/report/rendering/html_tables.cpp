// The page's tables of plugins and events.
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "report/rendering/event_groups.hpp"
#include "report/rendering/html.hpp"
#include "report/rendering/html_cells.hpp"
#include "text/printable.hpp"
#include "text/words.hpp"

namespace bulkhead::html {
namespace {

constexpr std::size_t most_troubled_rows = 20;
constexpr std::size_t busiest_rows = 5;

std::string time_cell(double time_ms) {
  return cell(time_ms >= 0.05 ? milliseconds_shown(time_ms) : "", "number");
}

std::string bar(double from, double length, double whole, bool faint) {
  const auto percent = [whole](double part) { return std::clamp(100 * part / whole, 0.0, 100.0); };
  return whole <= 0 ? ""
                    : fmt::format(R"(<i class="{}" style="left:{:.2f}%;width:{:.2f}%"></i>)",
                                  faint ? "faint" : "", percent(from), percent(length));
}

std::string track_cell(const std::string& bars) {
  return cell(R"(<div class="track">)" + bars + "</div>", "wide");
}

// The first `open` plugins, and the others folded. `cells` makes what follows a plugin's id.
template <class Cells>
std::string folded_table(const Headings& headings, std::span<const bh::PluginView> plugins,
                         std::size_t open, const std::string& summary, Cells cells) {
  std::vector<std::string> rows;
  for (const bh::PluginView plugin : plugins.first(std::min(plugins.size(), most_rows))) {
    rows.push_back(fmt::format("<tr data-state=\"{}\"{}>{}{}</tr>\n", text_of(plugin.state_name()),
                               failing_mark(fails_every_call(plugin)), cell(text_of(plugin.id())),
                               cells(plugin)));
  }
  std::string rest = table(headings, std::span(rows).subspan(open));
  if (rows.size() < plugins.size()) {
    rest += note(fmt::format("{} more are in the JSON report.", plugins.size() - rows.size()));
  }
  return table(headings, std::span(rows).first(open)) + folded(summary, rest);
}

double busy_ms(bh::PluginView plugin) {
  return plugin.usage().loop_ms() + plugin.usage().job_ms() + plugin.usage().helper().cpu_ms();
}

std::string helper_cell(bh::HelperUsageView helper) {
  return cell(!helper ? ""
                      : fmt::format("{}, {:.0f} MiB", milliseconds_shown(helper.cpu_ms()),
                                    static_cast<double>(helper.memory_bytes()) / (1 << 20)),
              "number");
}

std::string library_cell(bh::PluginView plugin) {
  const std::string path = printable_line(plugin.library());
  return fmt::format(R"(<td title="{}">{} {}</td>)", escaped(path),
                     escaped(path.substr(path.find_last_of("/\\") + 1)), text_of(plugin.version()));
}

std::string descriptor_cells(bh::PluginView plugin) {
  const bh::QuotaView fds = plugin.fds();
  std::string bars;
  for (const std::int64_t count : {fds.peak(), fds.in_use()}) {
    if (count > 0) {
      bars += bar(0, static_cast<double>(count), static_cast<double>(fds.limit()), bars.empty());
    }
  }
  std::string cells = track_cell(bars);
  for (const std::int64_t count :
       {fds.in_use(), fds.peak(), fds.reserve(), fds.limit(), fds.likely_raw(), fds.denied()}) {
    cells += count_cell(count);
  }
  return cells;
}

// All zeros for a plugin that has never had or wanted a descriptor.
auto descriptor_pressure(bh::PluginView plugin) {
  const bh::QuotaView fds = plugin.fds();
  return std::tuple(fds.likely_raw(), fds.denied(),
                    static_cast<double>(fds.peak()) /
                        std::max(static_cast<double>(fds.limit()), 1.0),
                    fds.reserve());
}

} // namespace

std::string plugin_table(bh::ReportView report) {
  std::vector<bh::PluginView> plugins = report.plugins();
  std::ranges::stable_sort(plugins, {}, [&](bh::PluginView plugin) {
    return std::pair(concern_of(report, plugin), -busy_ms(plugin));
  });
  std::size_t open = plugins.size();
  if (open > most_rows_unfolded) {
    // Those that only wait are in their root cause's graph, so the busiest go ahead of them.
    const auto first_with = [&](Concern least) {
      return std::ranges::find_if(
          plugins, [&](bh::PluginView plugin) { return concern_of(report, plugin) >= least; });
    };
    const auto troubled =
        std::min<std::ptrdiff_t>(first_with(Concern::waits) - plugins.begin(), most_troubled_rows);
    const auto healthy = first_with(Concern::none);
    const auto busiest = std::min<std::ptrdiff_t>(plugins.end() - healthy, busiest_rows);
    std::rotate(plugins.begin() + troubled, healthy, healthy + busiest);
    open = static_cast<std::size_t>(troubled + busiest);
  }
  const bool has_usage = !plugins.empty() && plugins.front().usage();
  Headings headings{"Plugin", "State", "Remarks", "Library"};
  if (has_usage) {
    headings.insert(headings.begin() + 2, {"Calls", "Errors", "Loop", "Jobs", "Helper"});
  }
  const auto cells = [has_usage](bh::PluginView plugin) {
    const bh::UsageView usage = plugin.usage();
    return cell(text_of(plugin.state_name()), "state") +
           (has_usage ? count_cell(usage.calls()) + count_cell(usage.errors()) +
                            time_cell(usage.loop_ms()) + time_cell(usage.job_ms()) +
                            helper_cell(usage.helper())
                      : "") +
           cell(escaped(remarks(plugin))) + library_cell(plugin);
  };
  return folded_table(headings, plugins, open, more_by_state(std::span(plugins).subspan(open)),
                      cells) +
         (has_usage
              ? note("Those in trouble first, then the busiest. Calls are those that a plugin "
                     "served. For a helper: its CPU time and its memory.")
              : "");
}

std::string timeline_table(bh::ReportView report) {
  std::set<std::string_view> critical;
  for (const std::string_view id : report.critical_chain()) {
    critical.insert(id);
  }
  std::vector<bh::PluginView> started;
  double end = report.boot_ms();
  for (const bh::PluginView plugin : report.plugins()) {
    if (plugin.start_ms()) {
      started.push_back(plugin);
      end = std::max(end, plugin.start_at_ms().value_or(0) + plugin.start_ms().value_or(0));
    }
  }
  if (started.empty()) {
    return note("No plugin has started.");
  }
  std::ranges::stable_sort(started, {}, [&](bh::PluginView plugin) {
    return std::pair(!critical.contains(plugin.id()), -plugin.start_ms().value_or(0));
  });
  const std::size_t open = started.size() <= most_rows_unfolded
                               ? started.size()
                               : std::min(critical.size() + busiest_rows, most_rows_unfolded);
  std::ranges::stable_sort(std::span(started).first(open), {},
                           [](bh::PluginView plugin) { return plugin.start_at_ms().value_or(0); });
  const auto cells = [&](bh::PluginView plugin) {
    return track_cell(bar(plugin.start_at_ms().value_or(0), plugin.start_ms().value_or(0), end,
                          !critical.contains(plugin.id()))) +
           cell(milliseconds_shown(plugin.start_at_ms().value_or(0)), "number") +
           cell(milliseconds_shown(plugin.start_ms().value_or(0)), "number");
  };
  return folded_table({"Plugin", "0 to " + milliseconds_shown(end), "Began at", "Took"}, started,
                      open, fmt::format("{} more", started.size() - open), cells) +
         note("The critical chain, in solid bars: " +
              join_names(all_shown(report.critical_chain())));
}

std::string descriptor_table(bh::ReportView report) {
  std::vector<bh::PluginView> plugins = report.plugins();
  std::ranges::stable_sort(plugins, std::greater(), descriptor_pressure);
  const auto users =
      static_cast<std::size_t>(std::ranges::count_if(plugins, [](bh::PluginView plugin) {
        return descriptor_pressure(plugin) != descriptor_pressure({});
      }));
  const std::size_t open = std::min(users, most_rows_unfolded);
  const bh::BudgetView all = report.descriptors();
  return folded_table({"Plugin", "In use (solid) and peak, of its limit", "In use", "Peak",
                       "Reserve", "Limit", "Outside its quota", "Denied"},
                      plugins, open,
                      open == users ? fmt::format("{} with none", plugins.size() - open)
                                    : fmt::format("{} more", plugins.size() - open),
                      descriptor_cells) +
         note(fmt::format("At most {} were in use, of a budget of {}. The process's limit is {}, "
                          "and {} are open that no quota accounts for.",
                          all.peak(), all.budget(), all.limit(), all.unaccounted()));
}

std::string event_table(bh::ReportView report) {
  std::vector<std::string> rows;
  for (const EventGroup& group : group_events(report)) {
    const std::string repeats = repeats_shown(report, group);
    rows.push_back(fmt::format(
        "<tr>{}{}{}{}</tr>\n", cell(escaped(time_shown(report, group.last.at_ms())), "number"),
        cell(text_of(group.last.plugin()) + (group.last.is_said_by_plugin() ? " says" : ""),
             "name"),
        cell(text_of(group.last.code()), "number"),
        cell(prose_of(group.last.message()) + (repeats.empty() ? "" : note(repeats)))));
  }
  std::ranges::reverse(rows);
  const Headings headings{"Time, newest first", "Plugin", "Code", "Message"};
  const std::size_t open = std::min(rows.size(), most_rows_unfolded);
  const std::int64_t dropped = report.events_dropped();
  return table(headings, std::span(rows).first(open)) +
         folded(fmt::format("{} earlier", rows.size() - open),
                table(headings, std::span(rows).subspan(open))) +
         (dropped != 0 ? note(fmt::format("{} more were not kept.", dropped)) : "");
}

} // namespace bulkhead::html
