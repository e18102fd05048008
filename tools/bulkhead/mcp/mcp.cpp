// `mcp`
#include "frame/config_options.hpp"
#include "frame/output.hpp"
#include "frame/signals.hpp"
#include "server.hpp"

namespace bulkhead::cli {
namespace {

int serve_mcp(const Arguments& arguments) {
  const os::OwnStreams streams = os::take_standard_streams(); // before any plugin can print
  if (streams.input == nullptr || streams.output == nullptr) {
    throw bh::Exception(BH_ERROR_ARGUMENT, "stdin or stdout is closed");
  }
  begin_daemon_log(LogFormat::text);
  fail_if_a_plugin_exits();
  const bh::Host host(host_options(arguments.get("--home"), BH_HOST_CONTROL, BH_LOG_INFO));
  configure(host, arguments).check();
  const Signals signals(host);
  host.start();
  ExposedTools tools(host, arguments.all("--expose"));
  host.run(BH_PHASE_BOOTED);
  if (host.outcome() != BH_OUTCOME_READY) {
    os::write_text(stderr, host.report_text());
  }
  if (host.phase() < BH_PHASE_STOPPING) {
    signals.allow_stop_timeouts(host.report());
    const McpServer server(host, tools, streams);
    host.run(BH_PHASE_STOPPED);
  }
  return host.outcome() == BH_OUTCOME_FAILED ? exit_failed : exit_done;
}

} // namespace

Commands mcp_commands() {
  return {{"mcp", "Boot, and serve the methods of some plugins as MCP tools on stdin and stdout",
           with_config({{"--expose", Parameter::list, "The ids of those plugins"}, home_option()}),
           serve_mcp}};
}

} // namespace bulkhead::cli
