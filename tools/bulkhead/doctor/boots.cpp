#include "boots.hpp"

#include <bulkhead/cpp/report_view.hpp>
#include <fmt/format.h>

#include <algorithm>

namespace bulkhead::cli {
namespace {

// A report of 1.0 has no `death`.
bool boot_died(bh::ReportView report) {
  return report.death() ||
         (!report.instance().is_running() && report.instance().phase() != bh::HostPhase::stopped);
}

Finding death_finding(bh::ReportView report) {
  const bh::DeathView death = report.death();
  return {"boots", Finding::problem,
          fmt::format("in the latest, of {}, {}", report.instance().started_at(),
                      !death ? "the host died without a shutdown" : death.message()),
          !death.fix().empty() ? std::string(death.fix()) : "`bulkhead report` has what is known"};
}

bool is_quarantined(bh::ReportView report, std::string_view id) {
  const auto isolates = [&](bh::EventView event) {
    return event.code() == "quarantined" && event.plugin() == id;
  };
  const auto is_left_out = [&](bh::PluginView plugin) {
    return plugin.id() == id && plugin.cause().code() == bh::CauseCode::crashed_last_boot;
  };
  return !id.empty() && (std::ranges::any_of(report.events(), isolates) ||
                         std::ranges::any_of(report.plugins(), is_left_out));
}

void check_living_boot(bh::ReportView report, Findings& findings) {
  const bool is_ready = report.outcome() == bh::HostOutcome::ready;
  const bh::InstanceView instance = report.instance();
  findings.add(
      {"boots", is_ready ? Finding::ok : Finding::note,
       fmt::format("the latest, of {}, {} {}", instance.started_at(),
                   instance.is_running() ? "still runs, and is" : "was", report.outcome_name()),
       is_ready ? "" : "`bulkhead report` has the causes"});
  if (const bh::DeathView death = report.previous_death()) {
    const bool contained = is_quarantined(report, death.plugin());
    findings.add({"boots", Finding::note,
                  fmt::format("in the boot before it, {}{}", death.message(),
                              contained ? fmt::format("; {} is quarantined", death.plugin()) : ""),
                  contained ? std::string(death.fix()) : "`bulkhead report --list` has that boot"});
  }
}

} // namespace

void check_boots(const bh::Host& host, Findings& findings) {
  const bh::Result<bh::Value> reports = bh::Host::load_all_reports(host.context().home());
  if (!reports) {
    return findings.add({"boots",
                         reports.status() == BH_ERROR_NOT_FOUND ? Finding::ok : Finding::note,
                         reports.error().reason});
  }
  const bh::ReportView newest(reports->at(0));
  // An older host that still runs does not make up for the death of the newest.
  if (boot_died(newest)) {
    return findings.add(death_finding(newest));
  }
  const auto all = reports->items();
  const auto running = std::ranges::find_if(
      all, [](bh::View each) { return bh::ReportView(each).instance().is_running(); });
  check_living_boot(running != all.end() ? bh::ReportView(*running) : newest, findings);
}

} // namespace bulkhead::cli
