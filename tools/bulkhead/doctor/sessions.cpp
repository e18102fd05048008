#include "sessions.hpp"

#include <fmt/format.h>

#include <array>

namespace bulkhead::cli {
namespace {

struct BadRecordKind {
  std::string_view name; // as in the plugin's details
  const char* fix;
};

constexpr std::array bad_record_kinds{
    BadRecordKind{"corrupt",
                  "`bulkhead sessions prune --damaged` moves corrupt records to a trash"},
    BadRecordKind{"unsupported", "another version of their program wrote these; if they have the "
                                 "same fields, add their stamp to the plugin's `stamps`"},
    BadRecordKind{"unreadable",
                  "make these readable, or remove each with `bulkhead sessions delete ID`"}};

// One line for each record that the plugin names, and the fix once, after the last.
void list_bad_records(bh::View details, const BadRecordKind& kind, Findings& findings) {
  std::vector<std::string> lines;
  for (const bh::View problem : details["problems"].items()) {
    if (problem["kind"].string() == kind.name) {
      lines.push_back(fmt::format("{} is {}: {}", problem["file"].string(), kind.name,
                                  problem["reason"].string()));
    }
  }
  const std::int64_t unnamed = details[kind.name].integer_or(0) - std::ssize(lines);
  if (unnamed > 0) {
    lines.push_back(fmt::format("{} records that are not named here: {}", kind.name, unnamed));
  }
  for (const std::string& line : lines) {
    findings.add({"sessions", Finding::problem, line, &line == &lines.back() ? kind.fix : ""});
  }
}

// If the directory or the single file is itself at fault, the first problem has its whole path.
bool only_records_are_bad(bh::View details) {
  const std::string_view first = details["problems"].at(0)["file"].string();
  return !first.empty() && first.find('/') == std::string_view::npos;
}

} // namespace

bh::Value sessions_reader(const bh::Host& host) {
  return *host.context().from_json(R"({"id": "doctor-sessions", "use": "session-cache",
      "required": true, "config": {"watch": false, "index": false}})");
}

void check_sessions(bh::ReportView report, bh::PluginView plugin, Findings& findings) {
  const bh::View details = plugin.details();
  if (only_records_are_bad(details)) {
    for (const BadRecordKind& kind : bad_record_kinds) {
      list_bad_records(details, kind, findings);
    }
  } else if (findings.check_plugin("sessions", plugin)) {
    findings.add({"sessions", Finding::ok,
                  fmt::format("records: {}, none damaged", details["loaded"].integer_or(0))});
  }
  if (const std::int64_t orphans = details["orphans"].integer_or(0); orphans != 0) {
    findings.add({"sessions", Finding::note,
                  fmt::format("records whose session is gone: {}", orphans),
                  "`bulkhead sessions prune` moves them to a trash"});
  }
  for (const bh::EventView event : report.events()) {
    if (event.code() == "single_file_changed") {
      findings.add({"sessions", Finding::note, std::string(event.message())});
    }
  }
}

} // namespace bulkhead::cli
