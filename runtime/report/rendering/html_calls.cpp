// The page's tables of pools, methods and single calls.
#include <bulkhead/service.h>
#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "report/rendering/event_groups.hpp"
#include "report/rendering/html.hpp"
#include "report/rendering/html_cells.hpp"

namespace bulkhead::html {
namespace {

constexpr std::size_t most_calls_unfolded = 5;

// A method or a call, and who served it.
template <class Part> struct Served {
  std::string_view provider;
  Part part;
};

template <class Part>
std::vector<Served<Part>> of_all_providers(bh::ReportView report,
                                           std::vector<Part> (bh::UsageView::*read)() const) {
  std::vector<Served<Part>> all;
  const auto add = [&](std::string_view provider, bh::UsageView usage) {
    for (const Part part : (usage.*read)()) {
      all.push_back({provider, part});
    }
  };
  for (const bh::PluginView plugin : report.plugins()) {
    add(plugin.id(), plugin.usage());
  }
  add(BH_HOST_ID, report.host_usage());
  return all;
}

template <class Item, class MakeRow>
std::string ranked_table(const Headings& headings, const std::vector<Item>& items,
                         std::size_t most_open, MakeRow make_row) {
  std::vector<std::string> rows;
  for (const Item& item : std::span(items).first(std::min(items.size(), most_rows))) {
    rows.push_back(make_row(item));
  }
  const std::size_t open = std::min(rows.size(), most_open);
  std::string rest = table(headings, std::span(rows).subspan(open));
  if (rows.size() < items.size()) {
    rest += note(fmt::format("{} more are in the JSON report.", items.size() - rows.size()));
  }
  return table(headings, std::span(rows).first(open)) +
         folded(fmt::format("{} more", items.size() - open), rest);
}

std::string latency_cell(double time_ms) {
  return cell(time_ms < 0.05 ? "&lt; 0.1 ms" : milliseconds_shown(time_ms), "number");
}

// The bound of the bucket in which this share of the calls is reached.
std::string percentile_cell(const std::vector<std::int64_t>& bounds, bh::MethodUsageView method,
                            double share) {
  const std::vector<std::int64_t> latency = method.latency();
  std::vector<double> below(latency.begin(), latency.end());
  std::partial_sum(below.begin(), below.end(), below.begin());
  if (bounds.empty() || below.empty() || below.back() <= 0) {
    return cell("");
  }
  const auto bucket = static_cast<std::size_t>(
      std::ranges::find_if(below, [&](double count) { return count >= below.back() * share; }) -
      below.begin());
  const double bound_ms = static_cast<double>(bounds[std::min(bucket, bounds.size() - 1)]) / 1000;
  return cell(fmt::format("{} {:g} {}", bucket < bounds.size() ? "≤" : "&gt;",
                          bound_ms < 1000 ? bound_ms : bound_ms / 1000,
                          bound_ms < 1000 ? "ms" : "s"),
              "number");
}

double error_share(bh::MethodUsageView method) {
  return static_cast<double>(method.errors()) / std::max(static_cast<double>(method.calls()), 1.0);
}

std::string errors_cell(bh::MethodUsageView method) {
  const double percent = 100 * error_share(method);
  return cell(method.errors() == 0
                  ? ""
                  : fmt::format("{} ({:.{}f}%)", method.errors(), percent,
                                percent < 1 || (percent > 99 && percent < 100) ? 2 : 0),
              "number bad");
}

std::string call_table(bh::ReportView report, const std::vector<Served<bh::CallView>>& calls) {
  const auto make_row = [&](const Served<bh::CallView>& served) {
    const bh::CallView call = served.part;
    std::string details;
    for (const std::string& file : all_shown(call.files())) {
      details += "<p><code>" + escaped(file) + "</code></p>";
    }
    if (!call.message().empty()) {
      details += folded("Why", "<p>" + prose_of(call.message()) + "</p>");
    }
    return fmt::format(
        "<tr>{}{}{}{}{}{}{}</tr>\n", cell(escaped(time_shown(report, call.at_ms())), "number"),
        cell(text_of(call.caller()) + " → " + text_of(served.provider), "name"),
        cell(escaped(method_shown(call.service(), call.method())), "name"),
        cell(text_of(call.status_name()), call.status_name() == "ok" ? "number" : "number bad"),
        latency_cell(call.waited_ms()), latency_cell(call.ran_ms()), cell(details, "details"));
  };
  return ranked_table(
      {"Made at", "From and to", "Method", "Status", "Waited", "Ran", "Lent files, and cause"},
      calls, most_calls_unfolded, make_row);
}

} // namespace

std::string pool_table(bh::ReportView report) {
  std::vector<bh::PluginView> pools = report.plugins();
  std::erase_if(pools, [](bh::PluginView plugin) { return !plugin.pool(); });
  const auto make_row = [](bh::PluginView plugin) {
    const bh::PoolView pool = plugin.pool();
    std::string cells = cell(text_of(plugin.id()));
    for (const std::int64_t count :
         {pool.size(), pool.count_instances("busy"), pool.count_instances("idle"),
          pool.waiting_calls(), pool.started(), pool.recycled(), pool.ended_in_calls(),
          pool.failed()}) {
      cells += count_cell(count);
    }
    return "<tr>" + cells + "</tr>\n";
  };
  return ranked_table({"Plugin", "Size", "Busy", "Idle", "Waiting calls", "Started", "Recycled",
                       "Ended in calls", "Failed"},
                      pools, most_rows_unfolded, make_row);
}

std::string method_table(bh::ReportView report) {
  auto methods = of_all_providers(report, &bh::UsageView::methods);
  std::ranges::stable_sort(methods, std::greater(), [](const Served<bh::MethodUsageView>& served) {
    return std::pair(error_share(served.part), served.part.total_ms());
  });
  const std::vector<std::int64_t> bounds = report.latency_bounds_us();
  const auto make_row = [&](const Served<bh::MethodUsageView>& served) {
    const bh::MethodUsageView method = served.part;
    return fmt::format(
        "<tr>{}{}{}{}{}{}{}</tr>\n", cell(text_of(served.provider)),
        cell(escaped(method_shown(method.service(), method.method())), "name"),
        count_cell(method.calls()), errors_cell(method),
        latency_cell(method.total_ms() / std::max(static_cast<double>(method.calls()), 1.0)),
        percentile_cell(bounds, method, 0.5), percentile_cell(bounds, method, 0.99));
  };
  return ranked_table({"Plugin", "Method", "Calls", "Errors", "Mean", "Median", "99th percentile"},
                      methods, most_rows_unfolded, make_row);
}

std::string failed_call_table(bh::ReportView report) {
  auto calls = of_all_providers(report, &bh::UsageView::failed_calls);
  std::ranges::stable_sort(calls, std::greater(), [](const Served<bh::CallView>& served) {
    return served.part.at_ms() + served.part.waited_ms() + served.part.ran_ms();
  });
  return call_table(report, calls);
}

std::string slowest_call_table(bh::ReportView report) {
  auto calls = of_all_providers(report, &bh::UsageView::slowest_calls);
  std::ranges::stable_sort(calls, std::greater(), [](const Served<bh::CallView>& served) {
    return served.part.waited_ms() + served.part.ran_ms();
  });
  return call_table(report, calls);
}

} // namespace bulkhead::html
