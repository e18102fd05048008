#include "output.hpp"

#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "command.hpp"
#include "replaced.hpp"
#include "system/console.hpp"
#include "system/exit_guard.hpp"

namespace bulkhead::cli {
namespace {

// Never destroyed: other threads may log until the process ends.
const DaemonLog* daemon_log = nullptr;

void print_to_stderr(const std::string& lines) {
  os::write_text(stderr, printable_lines(lines) + "\n");
}

} // namespace

void print(std::string_view text) {
  if (!os::write_text(stdout, text)) {
    throw bh::Exception(BH_ERROR_IO,
                        "cannot write to stdout: " + os::describe_write_failure(errno));
  }
}

void print_json(bh::View value) {
  print(bh::Host::to_json(value, BH_JSON_INDENT | BH_JSON_ESCAPE_STRAY_BYTES));
  print("\n");
}

bh::Exception unreadable_arguments(const bh::Error& cause) {
  return {BH_ERROR_ARGUMENT,
          (cause.status == BH_ERROR_CORRUPT ? "the arguments are not JSON: "
                                            : "the arguments are refused: ") +
              cause.reason,
          cause.fix};
}

void print_report(bh::View report, bool json) {
  if (json) {
    print_json(report);
  } else {
    print(bh::Host::report_to_text(report));
  }
}

void print_error(const bh::Error& error) {
  if (daemon_log != nullptr) {
    return daemon_log->write(BH_LOG_ERROR, "",
                             error.reason + (error.fix.empty() ? "" : "\nfix: " + error.fix));
  }
  print_to_stderr("bulkhead: " + error.reason + (error.fix.empty() ? "" : "\n  fix: " + error.fix));
}

void begin_daemon_log(LogFormat format) {
  daemon_log = new DaemonLog(format);
}

void flush_log() {
  if (daemon_log != nullptr) {
    daemon_log->flush();
  }
}

void fail_if_a_plugin_exits() {
  os::guard_exit(exit_failed, [] {
    print_error({BH_ERROR_FAILED, "the host was ended by a call of exit, without a shutdown",
                 "if it has a home, `bulkhead report` names the plugin"});
    flush_log();
  });
}

bh::HostOptions host_options(std::string home, std::uint32_t flags, bh_log_level level) {
  const char* const wanted = std::getenv("BULKHEAD_LOG");
  for (bh_log_level each = BH_LOG_DEBUG; wanted != nullptr && each <= BH_LOG_ERROR; ++each) {
    level = std::strcmp(wanted, log_level_name(each)) == 0 ? each : level;
  }
  const auto log = [](bh_log_level its_level, const char* source, const char* message) {
    if (daemon_log != nullptr) {
      return daemon_log->write(its_level, source, message);
    }
    // Further lines are indented, so that a message cannot pass for another's.
    print_to_stderr(std::string(log_level_name(its_level)) + ": " + source +
                    (*source != '\0' ? ": " : "") + replaced(message, "\n", "\n  "));
  };
  return {.home = std::move(home),
          .flags = flags | BH_HOST_FAULT_HANDLER,
          .log = log,
          .log_level = level};
}

} // namespace bulkhead::cli
