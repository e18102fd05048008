// `describe`
#include <fmt/format.h>

#include "frame/command.hpp"
#include "frame/output.hpp"
#include "schema_text.hpp"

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
  text += settings_text(plugin["config"]);
  for (const bh::View service : plugin["provides"].items()) {
    text += service_text(service);
  }
  return text;
}

int describe_library(const Arguments& arguments) {
  const bh::Result<bh::Value> plugin = bh::Host::describe_plugin(arguments.get("LIBRARY"));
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
           "Show a plugin's settings, services and methods; start nothing",
           {{"LIBRARY", Parameter::required,
             "The plugin's shared library, or the name of a bundled plugin", true},
            json_option()},
           describe_library}};
}

} // namespace bulkhead::cli
