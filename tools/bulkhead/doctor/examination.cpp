#include "examination.hpp"

#include <fmt/format.h>

#include "boots.hpp"
#include "credentials.hpp"
#include "frame/home.hpp"
#include "locks.hpp"
#include "sessions.hpp"
#include "system/permissions.hpp"

namespace bulkhead::cli {
namespace {

// Fewer than this leave the bundled plugins working, but a host with clients soon runs out.
constexpr std::int64_t low_descriptor_limit = 256;

void check_permissions(const bh::Host& host, bool allow_exposed, Findings& findings) {
  const std::string home = host.context().home();
  for (const std::string& directory : {home, home + "/.bulkhead"}) {
    if (host.wait(bh::Files(host.context()).stat(directory)).status() == BH_ERROR_NOT_FOUND) {
      continue;
    }
    if (const bh::Result<void> writable = os::check_writable(directory); !writable) {
      findings.add(
          {"permissions", Finding::problem, writable.error().reason,
           "run as the home's owner, or give this user access; until then only reads work"});
    }
    if (os::is_writable_by_all(directory)) {
      findings.add({"permissions", Finding::problem,
                    "any user can replace the files in " + directory,
                    os::advice_to_protect(directory)});
    }
  }
  check_credentials_exposure(host, allow_exposed, findings);
  findings.add_ok_if_none("permissions",
                          "the home is writable, and no other user can read its credentials");
}

// Their ids differ from those of any real config, so that the home's notes on crashed plugins do
// not apply to them.
bh::Value boot_readers(const bh::Host& host, bool allow_exposed) {
  bh::Value plugins = bh::list();
  plugins.push(credentials_reader(allow_exposed));
  plugins.push(sessions_reader(host));
  host.configure(bh::map({{"on_required_failure", "continue"}, {"plugins", plugins}}));
  host.boot();
  if (host.phase() != BH_PHASE_SETTLED) {
    throw bh::Exception(BH_ERROR_CANCELLED, "interrupted");
  }
  return host.report();
}

void check_limits(bh::ReportView report, Findings& findings) {
  const std::int64_t limit = report.descriptors().limit();
  const bool low = limit < low_descriptor_limit;
  findings.add(
      {"limits", low ? Finding::note : Finding::ok,
       fmt::format("a host started from here may have {} descriptors, {} of them for plugins",
                   limit, report.descriptors().budget()),
       low ? "raise the limit with `ulimit -n`, or `LimitNOFILE=` in a systemd unit" : ""});
  for (const bh::EventView event : report.events()) {
    if (event.code() == "lifeboat_fallback") {
      findings.add({"limits", Finding::note, std::string(event.message())});
    }
  }
}

} // namespace

Examination examine(const bh::Host& host, bool repair, bool allow_exposed) {
  require_home(host);
  Findings findings(repair);
  check_permissions(host, allow_exposed, findings);
  check_locks(host, findings);
  const bh::Value booted = boot_readers(host, allow_exposed);
  const bh::ReportView report(booted);
  check_limits(report, findings);
  const bool secrets_known = check_credentials_entries(host, report.plugins().at(0), findings);
  check_sessions(report, report.plugins().at(1), findings);
  check_boots(host, findings);
  return {findings.all(), secrets_known};
}

} // namespace bulkhead::cli
