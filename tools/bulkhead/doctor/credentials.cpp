#include "credentials.hpp"

#include <fmt/format.h>

#include <set>

#include "system/permissions.hpp"

namespace bulkhead::cli {
namespace {

void report_entries(bh::View details, Findings& findings) {
  const bool could_be_flat =
      !details["flat"].bool_or(true) && details["records"].integer_or(0) == 0;
  findings.add({"credentials", Finding::ok,
                fmt::format("entries: {}{}", details["entries"].integer_or(0),
                            could_be_flat
                                ? "; dsh 0.1.0 reads them only after `bulkhead credentials flatten`"
                                : "")});
  for (const bh::View name : details["differ_from_environment"].items()) {
    findings.add({"credentials", Finding::note,
                  fmt::format("{} is exported with another value than the stored one. dsh takes "
                              "the exported one, and Bulkhead by default the stored one",
                              name.string()),
                  "unset one of the two, or give the credentials plugin `environment: first`"});
  }
  std::set<std::int64_t> misplaced_lines;
  for (const bh::View entry : details["misplaced"].items()) {
    misplaced_lines.insert(entry["line"].integer_or(0));
    findings.add(
        {"credentials", Finding::problem,
         fmt::format(
             "{}, on line {}, stands at the top level, where it is not read as a credential, and "
             "where dsh 0.1.1 and later refuse it",
             entry["name"].string(), entry["line"].integer_or(0)),
         fmt::format("if it is one, indent it under `{}:`", entry["section"].string())});
  }
  for (const bh::View objection : details["dsh_refuses"].items()) {
    if (misplaced_lines.contains(objection["line"].integer_or(0))) {
      continue;
    }
    findings.add({"credentials", Finding::problem,
                  fmt::format("dsh 0.1.1 and later do not boot on this file: on line {}, {}",
                              objection["line"].integer_or(0), objection["reason"].string()),
                  std::string(objection["fix"].string())});
  }
}

// Whether the file is there and other users have some access to it.
bool is_exposed(const bh::Host& host, const std::string& path) {
  const auto file = host.wait(bh::Locks(host.context()).read(path, BH_YAML_MAX_SIZE));
  return file && file->exposed;
}

} // namespace

std::string credentials_path(const bh::Host& host) {
  return host.context().home() + "/.credentials.yaml";
}

void check_credentials_exposure(const bh::Host& host, bool allow_exposed, Findings& findings) {
  const std::string path = credentials_path(host);
  if (!is_exposed(host, path)) {
    return;
  }
  if (allow_exposed) {
    return findings.add(
        {"permissions", Finding::note, path + " is open to other users, as allowed"});
  }
  // dsh writes a new file each time, and that would inherit the same access again.
  const bool inherited = os::directory_would_expose(path);
  findings.repair(
      {"permissions", Finding::problem, path + " is open to other users"},
      {.make =
           [&] {
             const bh::Result<void> made = os::make_private(path);
             return made && inherited ? os::protect_directory_of(path) : made;
           },
       .is_fixed = [&] { return !is_exposed(host, path) && !os::directory_would_expose(path); },
       .done = fmt::format("made {} private{}; others may have read it, so consider new keys", path,
                           inherited ? ", and took other users off the home's access list" : ""),
       .fix_if_ignored = "keep the home on a file system that honours permissions, or accept that "
                         "with `allow_exposed: true` and --allow-exposed"});
}

bh::Value credentials_reader(bool allow_exposed) {
  const bh::Value config =
      bh::map({{"poll_ms", 0}, {"tidy_at_boot", false}, {"allow_exposed", allow_exposed}});
  return bh::map({{"id", "doctor-credentials"},
                  {"use", "credentials"},
                  {"required", true},
                  {"config", config}});
}

bool check_credentials_entries(const bh::Host& host, bh::PluginView plugin, Findings& findings) {
  if (plugin.cause() && is_exposed(host, credentials_path(host)) &&
      plugin.cause().status_name() == bh_status_name(BH_ERROR_DENIED)) {
    findings.add({"credentials", Finding::note, "not read, since the file is open to other users"});
    return false;
  }
  if (!findings.check_plugin("credentials", plugin)) {
    return false;
  }
  report_entries(plugin.details(), findings);
  return true;
}

} // namespace bulkhead::cli
