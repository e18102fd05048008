#include "boots.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace bulkhead::cli {
namespace {

// A report of 1.0 has no `death`.
bool boot_died(bh::View report) {
  return !report["death"].is_null() || (!report["instance"]["running"].bool_or(false) &&
                                        report["instance"]["phase"].string() != "stopped");
}

Finding death_finding(bh::View report) {
  const bh::View death = report["death"];
  return {
      "boots", Finding::problem,
      fmt::format("in the latest, of {}, {}", report["instance"]["started_at"].string(),
                  death.is_null() ? "the host died without a shutdown" : death["message"].string()),
      death["fix"].size() != 0 ? std::string(death["fix"].string())
                               : "`bulkhead report` has what is known"};
}

bool is_quarantined(bh::View report, bh::View id) {
  const auto isolates = [&](bh::View event) {
    return event["code"].string() == "quarantined" && event["plugin"] == id;
  };
  const auto is_left_out = [&](bh::View plugin) {
    return plugin["id"] == id && plugin["cause"]["code"].string() == "crashed_last_boot";
  };
  return std::ranges::any_of(report["events"].items(), isolates) ||
         std::ranges::any_of(report["plugins"].items(), is_left_out);
}

void check_living_boot(bh::View report, Findings& findings) {
  const std::string_view outcome = report["outcome"].string();
  const bh::View instance = report["instance"];
  findings.add(
      {"boots", outcome == "ready" ? Finding::ok : Finding::note,
       fmt::format("the latest, of {}, {} {}", instance["started_at"].string(),
                   instance["running"].bool_or(false) ? "still runs, and is" : "was", outcome),
       outcome == "ready" ? "" : "`bulkhead report` has the causes"});
  if (const bh::View death = report["previous_death"]; !death.is_null()) {
    const bool contained = is_quarantined(report, death["plugin"]);
    findings.add(
        {"boots", Finding::note,
         fmt::format("in the boot before it, {}{}", death["message"].string(),
                     contained ? fmt::format("; {} is quarantined", death["plugin"].string()) : ""),
         contained ? std::string(death["fix"].string())
                   : "`bulkhead report --list` has that boot"});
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
  // An older host that still runs does not make up for the death of the newest.
  if (boot_died(reports->at(0))) {
    return findings.add(death_finding(reports->at(0)));
  }
  const auto all = reports->items();
  const auto running = std::ranges::find_if(
      all, [](bh::View report) { return report["instance"]["running"].bool_or(false); });
  check_living_boot(running != all.end() ? bh::View(*running) : reports->at(0), findings);
}

} // namespace bulkhead::cli
