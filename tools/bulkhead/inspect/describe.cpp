// `describe`
#include <bulkhead/cpp/report_view.hpp>
#include <fmt/format.h>

#include "frame/command.hpp"
#include "frame/output.hpp"
#include "frame/signals.hpp"
#include "grant_text.hpp"
#include "schema_text.hpp"
#include "text/paths.hpp"

namespace bulkhead::cli {
namespace {

std::string titled(std::string_view title, bh::View described) {
  const std::string_view summary = described["summary"].string();
  return printable_line(fmt::format("{}{}{}", title, summary.empty() ? "" : ": ", summary)) + "\n";
}

std::string settings_text(bh::View schema) {
  if (schema.is_null()) {
    return "\nsettings: not described\n";
  }
  const std::string keys = schema_key_lines(schema, 2);
  return keys.empty() ? "\nsettings: its schema names none\n" : "\nsettings\n" + keys;
}

std::string service_text(bh::View service) {
  std::string text =
      "\n" + titled(fmt::format("service {}, version {}{}{}", service["service"].string(),
                                service["version"].integer_or(0),
                                service["shared"].bool_or(false) ? ", shared" : "",
                                service["takes_files"].bool_or(false) ? ", takes files" : ""),
                    service);
  for (const bh::View method : service["methods"].items()) {
    text += "  " + titled(method["name"].string(), method);
    for (const char* const part : {"arguments", "takes", "yields", "reply"}) {
      if (const bh::View schema = method[part]; !schema.is_null()) {
        text += fmt::format("    {}: {}\n{}", part, schema_phrase(schema, schema),
                            schema_key_lines(schema, 6));
      }
    }
  }
  return service["methods"].size() == 0 ? text + "  its methods are not described\n" : text;
}

std::string description_text(bh::View plugin) {
  const std::string_view version = plugin["version"].string();
  std::string text = titled(
      fmt::format("{}{}{}", plugin["id"].string(), version.empty() ? "" : " ", version), plugin);
  for (const bh::View need : plugin["needs"].items()) {
    text +=
        fmt::format("{} the service {}\n", need["optional"].bool_or(false) ? "can use" : "needs",
                    printable_line(need["service"].string()));
  }
  if (const std::string grants = grant_lines(plugin["grants"]); !grants.empty()) {
    text += "\nin a sandbox it asks for\n" + grants;
  }
  text += settings_text(plugin["config"]);
  for (const bh::View service : plugin["provides"].items()) {
    text += service_text(service);
  }
  return text;
}

// A program says what it offers only when it runs, and for that it may need other plugins.
bh::Result<bh::Value> describe_entry(const Arguments& arguments) {
  const std::string id = arguments.get("ID");
  const std::string home = arguments.get("--home", home_from_environment());
  fail_if_a_plugin_exits();
  const bh::Host host(host_options(home));
  host.configure_file(arguments.get("LIBRARY"));
  const Signals signals(host);
  host.boot(BH_PHASE_BOOTED);
  const bh::Value report = host.report();
  for (const bh::PluginView plugin : bh::ReportView(report).plugins()) {
    if (plugin.id() == id && !plugin.runs() && plugin.state() != bh::PluginState::idle) {
      return bh::Error{BH_ERROR_UNAVAILABLE, id + " does not run\n" + host.report_text()};
    }
  }
  return host.describe(id);
}

int describe_library(const Arguments& arguments) {
  const bh::Result<bh::Value> plugin = arguments.has("ID")
                                           ? describe_entry(arguments)
                                           : bh::Host::describe_plugin(arguments.get("LIBRARY"));
  if (!plugin) {
    print_error(plugin.error());
    return exit_failed;
  }
  if (arguments.has("--json")) {
    print_json(*plugin);
  } else {
    print(description_text(*plugin));
  }
  return exit_done;
}

} // namespace

Commands describe_commands() {
  return {{"describe",
           "Show a plugin's settings, services and methods",
           {{"LIBRARY", Parameter::required,
             "The plugin's library, which is not started, or the name of a bundled plugin; or with "
             "ID a config",
             true},
            {"ID", Parameter::optional,
             "An entry of that config, which is booted. A program needs this"},
            {"--home", Parameter::optional, "With ID: the home directory", true},
            json_option()},
           describe_library}};
}

} // namespace bulkhead::cli
