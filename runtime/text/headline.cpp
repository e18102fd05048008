#include "text/headline.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "text/printable.hpp"

namespace bulkhead {

std::string outcome_shown(bh::ReportView report) {
  if (report.death()) {
    return name_of(bh::HostOutcome::failed);
  }
  const bool is_not_ready_yet = report.outcome() == bh::HostOutcome::ready &&
                                report.instance().is_running() &&
                                report.instance().phase() == bh::HostPhase::booting;
  return is_not_ready_yet ? "starting" : printable_line(report.outcome_name());
}

std::string summary_shown(bh::ReportView report) {
  if (report.death()) {
    return printable_line(report.death().message());
  }
  if (report.cause()) {
    return "the config was refused";
  }
  const std::vector<bh::PluginView> plugins = report.plugins();
  const auto count = [&](bh::PluginState state) {
    return std::ranges::count_if(plugins,
                                 [&](bh::PluginView each) { return each.state() == state; });
  };
  const auto total = std::ssize(plugins) - count(bh::PluginState::disabled);
  const auto idle = count(bh::PluginState::idle);
  return fmt::format("{} of {} plugin{} active in {}{}",
                     std::ranges::count_if(plugins, &bh::PluginView::runs), total,
                     total == 1 ? "" : "s", milliseconds_shown(report.boot_ms()),
                     idle != 0 ? fmt::format("; {} idle until called", idle) : "");
}

std::string headline(bh::ReportView report) {
  return outcome_shown(report) + ": " + summary_shown(report);
}

std::string milliseconds_shown(double time_ms) {
  return time_ms < 10     ? fmt::format("{:.1f} ms", time_ms)
         : time_ms < 1000 ? fmt::format("{:.0f} ms", time_ms)
                          : fmt::format("{:.1f} s", time_ms / 1000);
}

} // namespace bulkhead
