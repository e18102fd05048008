// `doctor`
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "examination.hpp"
#include "frame/command.hpp"
#include "frame/output.hpp"
#include "frame/signals.hpp"
#include "redaction.hpp"
#include "sandbox.hpp"
#include "system/console.hpp"
#include "system/home_owner.hpp"

namespace bulkhead::cli {
namespace {

constexpr std::array finding_levels{"ok", "note", "fixed", "problem"};

bh::Value findings_value(const Examination& examination) {
  bh::Value all = bh::list();
  for (const auto& [check, level, message, fix] : examination.findings) {
    all.push(bh::map({{"check", check},
                      {"level", finding_levels.at(level)},
                      {"message", message},
                      {"fix", fix.empty() ? bh::Value() : bh::Value(fix)}}));
  }
  return all;
}

void print_findings(const Examination& examination, std::ptrdiff_t problems) {
  print(problems == 0 ? "no problems\n\n"
                      : fmt::format("{} problem{}\n\n", problems, problems == 1 ? "" : "s"));
  for (const auto& [check, level, message, fix] : examination.findings) {
    print(fmt::format("  {:7}  {:11}  {}\n", finding_levels.at(level), check,
                      printable_line(message)));
    if (!fix.empty()) {
      print(fmt::format("  {:20}  fix: {}\n", "", printable_line(fix)));
    }
  }
}

// The runtime hides the secrets that it knows in each log message. So each text is logged, and read
// back from `logged`, which is the host's last message.
std::string bundle_text(const bh::Host& host, const std::string& logged,
                        const Examination& examination) {
  const bh::Context context = host.context();
  const auto hide_secrets = [&](const std::string& text) {
    context.log(BH_LOG_ERROR, text);
    return logged;
  };
  const Redaction for_findings{context.home(), hide_secrets};
  const Redaction for_reports{context.home(), hide_secrets, !examination.secrets_known};
  const bh::Result<bh::Value> reports = bh::Host::load_all_reports(context.home());
  const bh::Value bundle =
      bh::map({{"schema", 1},
               {"version", bh_version()},
               {"findings", for_findings.clean(findings_value(examination))},
               {"reports", reports ? for_reports.clean(*reports) : bh::list()}});
  return context.to_json(bundle, BH_JSON_INDENT | BH_JSON_ESCAPE_STRAY_BYTES) + "\n";
}

// By a host of its own, since it may lie where the home's owner cannot write.
void write_bundle(const std::string& path, const std::string& text) {
  const os::ActingAsOwner owner(path.substr(0, path.rfind('/') + 1) + ".");
  const bh::Host host(host_options(""));
  host.boot();
  host.wait(bh::Files(host.context()).replace_file(path, text, 0600)).check();
  os::write_text(stderr,
                 fmt::format("wrote {}; read it before you send it\n", printable_line(path)));
}

struct Diagnosis {
  std::ptrdiff_t problems;
  std::string bundle;
};

Diagnosis diagnose(const Arguments& arguments) {
  const std::vector<Finding> of_sandbox = examine_sandbox(); // as whoever would start a host
  const os::ActingAsOwner owner(arguments.get("--home"));
  // The plugins' failures come back as findings, so nothing that is logged is printed.
  std::string logged;
  const auto log = [&logged](bh_log_level, const char* source, const char* message) {
    if (std::string_view(source) == BH_HOST_ID) {
      logged = message;
    }
  };
  const bh::Host host(
      {.home = arguments.get("--home"), .flags = BH_HOST_NO_STORED_REPORT, .log = log});
  const Signals signals(host);
  Examination examination = examine(host, arguments.has("--fix"), arguments.has("--allow-exposed"));
  examination.findings.insert(examination.findings.end(), of_sandbox.begin(), of_sandbox.end());
  const auto problems = std::ranges::count(examination.findings, Finding::problem, &Finding::level);
  if (arguments.has("--json")) {
    // A file's name need not be text.
    print(bh::Host::to_json(
              bh::map({{"problems", problems}, {"findings", findings_value(examination)}}),
              BH_JSON_INDENT | BH_JSON_ESCAPE_STRAY_BYTES) +
          "\n");
  } else {
    print_findings(examination, problems);
  }
  return {problems, arguments.has("--bundle") ? bundle_text(host, logged, examination) : ""};
}

int doctor(const Arguments& arguments) {
  const auto [problems, bundle] = diagnose(arguments);
  if (arguments.has("--bundle")) {
    write_bundle(arguments.get("--bundle"), bundle);
  }
  return problems == 0 ? exit_done : exit_failed;
}

} // namespace

Commands doctor_commands() {
  return {
      {"doctor",
       "Examine a home without booting it: limits, permissions, locks, damaged files, the sandbox",
       {home_option(),
        {"--fix", Parameter::flag, "Make the repairs that cannot lose anything, and list them"},
        {"--bundle", Parameter::optional,
         "Write the findings and the last reports to this file, redacted, for support", true},
        allow_exposed_option(),
        json_option()},
       doctor}};
}

} // namespace bulkhead::cli
