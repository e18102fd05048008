// `report`
#include <bulkhead/cpp/report_view.hpp>
#include <fmt/format.h>

#include <charconv>

#include "diff.hpp"
#include "frame/command.hpp"
#include "frame/output.hpp"
#include "text/headline.hpp"

namespace bulkhead::cli {
namespace {

const char* fate_of_boot(bh::ReportView report) {
  if (report.instance().is_running()) {
    return "running";
  }
  const bool stopped = report.instance().phase() == bh::HostPhase::stopped;
  return stopped && !report.death() ? "ended" : "died";
}

void list_boots(bh::View reports, bool json) {
  if (json) {
    return print_json(reports);
  }
  std::size_t number = 0;
  for (const bh::View stored : reports.items()) {
    const bh::ReportView report(stored);
    const bh::InstanceView instance = report.instance();
    print(fmt::format("{:2}  {}  process {:<7}  {:7}  {}{}\n", ++number,
                      printable_line(instance.started_at()), instance.pid(), fate_of_boot(report),
                      headline(report), report.is_last_good() ? " (the last good boot)" : ""));
  }
}

std::size_t numbered_boot(bh::View reports, const std::string& text) {
  std::size_t number = 0;
  const char* const end = text.data() + text.size();
  if (std::from_chars(text.data(), end, number).ptr != end || number < 1 ||
      number > reports.size()) {
    throw bh::Exception(
        BH_ERROR_ARGUMENT,
        fmt::format("--boot takes a number from 1, the newest, to {}", reports.size()),
        "see --list");
  }
  return number - 1;
}

// The one that bh_report_load gives.
std::size_t default_boot(bh::View reports) {
  for (std::size_t index = 0; index < reports.size(); ++index) {
    if (bh::ReportView(reports.at(index)).instance().is_running()) {
      return index;
    }
  }
  return 0;
}

void show_diff(bh::View reports, const Arguments& arguments) {
  const bh::Value diff = diff_from_last_good(
      reports, arguments.has("--boot") ? numbered_boot(reports, arguments.get("--boot"))
                                       : default_boot(reports));
  if (arguments.has("--json")) {
    print_json(diff);
  } else {
    print(diff_text(diff));
  }
}

bh::Value chosen_report(const std::string& home, const Arguments& arguments) {
  if (!arguments.has("--boot")) {
    return *bh::Host::load_report(home);
  }
  const bh::Value reports = *bh::Host::load_all_reports(home);
  return reports.at(numbered_boot(reports, arguments.get("--boot")));
}

int show_stored_report(const Arguments& arguments) {
  for (const auto& [one, other] : {std::pair("--html", "--json"),
                                   {"--list", "--html"},
                                   {"--list", "--boot"},
                                   {"--diff", "--list"},
                                   {"--diff", "--html"}}) {
    if (arguments.has(one) && arguments.has(other)) {
      throw bh::Exception(BH_ERROR_ARGUMENT, fmt::format("give {} or {}, not both", one, other));
    }
  }
  const std::string home = arguments.get("--home");
  if (arguments.has("--list")) {
    list_boots(*bh::Host::load_all_reports(home), arguments.has("--json"));
    return exit_done;
  }
  if (arguments.has("--diff")) {
    show_diff(*bh::Host::load_all_reports(home), arguments);
    return exit_done;
  }
  const bh::Value report = chosen_report(home, arguments);
  if (arguments.has("--html")) {
    print(bh::Host::report_to_html(report));
  } else {
    print_report(report, arguments.has("--json"));
  }
  return exit_done;
}

} // namespace

Commands report_commands() {
  return {{"report",
           "Print the report of the newest host that runs in a home, or else of the last one",
           {home_option(),
            json_option(),
            {"--html", Parameter::flag, "Print one page that needs no other file"},
            {"--list", Parameter::flag, "List the last few boots, newest first"},
            {"--diff", Parameter::flag, "Show what differs from the last good boot"},
            {"--boot", Parameter::optional, "Take the boot with this number in the list"}},
           show_stored_report}};
}

} // namespace bulkhead::cli
