// `boot`
#include <atomic>
#include <cstdio>

#include "frame/background_writer.hpp"
#include "frame/config_options.hpp"
#include "frame/output.hpp"
#include "frame/signals.hpp"
#include "service_status.hpp"
#include "system/console.hpp"
#include "system/init.hpp"
#include "system/service_manager.hpp"

namespace bulkhead::cli {
namespace {

LogFormat log_format(const Arguments& arguments) {
  const std::string name = arguments.get("--log-format", "text");
  if (name != "text" && name != "json") {
    throw bh::Exception(BH_ERROR_ARGUMENT, "--log-format takes `text` or `json`");
  }
  return name == "json" ? LogFormat::json : LogFormat::text;
}

// From the start of a configured host to its stop.
class Daemon {
public:
  Daemon(const bh::Host& host, const Arguments& arguments, os::ServiceManager manager)
      : host_(host), arguments_(arguments), status_(host, std::move(manager)),
        signals_(
            host, [this] { reload(); }, [this] { status_.stopping(); }) {}

  int run() {
    host_.boot(BH_PHASE_BOOTED);
    signals_.reclaim();
    signals_.allow_stop_timeouts(host_.report());
    status_.booted(); // before background loading has settled, since every service answers by now
    host_.run(BH_PHASE_SETTLED);
    print_boot_report();
    const bool once = arguments_.has("--once");
    if (once) {
      host_.stop();
    }
    const bh_outcome boot_outcome = host_.outcome();
    run_until_stopped();
    if (host_.outcome() == BH_OUTCOME_FAILED && boot_outcome != BH_OUTCOME_FAILED) {
      std::string report = host_.report_text();
      report.pop_back();
      print_error({BH_ERROR_FAILED, report});
    }
    await_stdout();
    if (host_.outcome() == BH_OUTCOME_FAILED) {
      return exit_failed;
    }
    return once && !signals_.stopped() && boot_outcome == BH_OUTCOME_DEGRADED ? exit_degraded
                                                                              : exit_done;
  }

private:
  void reload() {
    status_.reloading();
    reloading_ = true;
    static_cast<void>(configure(host_, arguments_)); // the runtime logs a reload that it refuses
  }

  void run_until_stopped() {
    while (host_.phase() < BH_PHASE_STOPPING) {
      if (reloading_) {
        host_.run(BH_PHASE_BOOTED);
        reloading_ = false;
        signals_.reclaim();
        signals_.allow_stop_timeouts(host_.report());
        status_.reloaded();
      } else {
        host_.step();
      }
    }
    status_.stopping();
    host_.run(BH_PHASE_STOPPED);
  }

  void print_boot_report() {
    const auto failed = [code = stdout_failure_, poster = poster_,
                         runtime = host_.raw()](int its_code) {
      *code = its_code;
      static_cast<void>(poster.post([runtime] { bh_runtime_stop(runtime); }));
    };
    stdout_ = std::make_unique<BackgroundWriter>(stdout, BackgroundWriter::Options{{}, failed});
    stdout_->write(arguments_.has("--json")
                       ? bh::Host::to_json(host_.report(), BH_JSON_INDENT) + "\n"
                       : host_.report_text());
  }

  // The report is data, so a slow reader gets all of it, unless a signal has asked for the end.
  void await_stdout() const {
    while (!stdout_->flush(std::chrono::milliseconds(500)) && !signals_.stopped()) {
    }
    if (const int code = *stdout_failure_; code != 0) {
      throw bh::Exception(BH_ERROR_IO,
                          "cannot write to stdout: " + os::describe_write_failure(code));
    }
  }

  const bh::Host& host_;
  const Arguments& arguments_;
  const bh::Poster poster_{host_.context()}; // made now, since a host that has stopped makes none
  bool reloading_ = false;
  std::shared_ptr<std::atomic<int>> stdout_failure_ = std::make_shared<std::atomic<int>>(0);
  std::unique_ptr<BackgroundWriter> stdout_;
  ServiceStatus status_;
  Signals signals_;
};

int boot(const Arguments& arguments) {
  const LogFormat format = log_format(arguments);
  os::ServiceManager manager = os::connect_service_manager();
  os::leave_init_behind();
  begin_daemon_log(format);
  fail_if_a_plugin_exits();
  const std::uint32_t flags = arguments.has("--safe-mode") ? BH_HOST_SAFE_MODE : 0;
  const bool once = arguments.has("--once");
  // A host that is about to end must not advise `ctl restart`.
  const std::uint32_t control = once || arguments.get("--home").empty() ? 0 : BH_HOST_CONTROL;
  const bh::Host host(
      host_options(arguments.get("--home"), flags | control, once ? BH_LOG_WARNING : BH_LOG_INFO));
  if (const bh::Result<void> configured = configure(host, arguments); !configured) {
    if (arguments.has("--json")) {
      print_json(host.report());
    }
    configured.check();
  }
  return Daemon(host, arguments, std::move(manager)).run();
}

} // namespace

Commands boot_commands() {
  return {
      {"boot", "Boot, print the report, and run until signalled; SIGHUP reloads the config",
       with_config(
           {home_option(),
            {"--once", Parameter::flag, "Stop when the boot and background loading have settled"},
            {"--safe-mode", Parameter::flag, "Start only the required plugins"},
            {"--log-format", Parameter::optional, "How logs go to stderr: text, or json"},
            json_option()}),
       boot},
  };
}

} // namespace bulkhead::cli
