// `ctl`: each subcommand is one request to a running host.
#include <fmt/format.h>

#include <algorithm>
#include <cstdio>

#include "calls_table.hpp"
#include "frame/call_options.hpp"
#include "frame/duration.hpp"
#include "frame/output.hpp"
#include "problems.hpp"
#include "running_host.hpp"
#include "system/console.hpp"
#include "system/inspection.hpp"

namespace bulkhead::cli {
namespace {

using Describe = std::string (*)(bh::View);

bh::Value optional_text(const Arguments& arguments, const std::string& name) {
  return arguments.has(name) ? bh::Value(arguments.get(name)) : bh::Value();
}

std::string member_text(bh::View map, std::string_view key) {
  return printable_line(map[key].string());
}

std::string json_text(bh::View value) {
  return printable_line(bh::Host::to_json(value));
}

int ask_and_print(const Arguments& arguments, bh::View request, Describe describe) {
  const bh::Result<bh::Value> reply = running_host(arguments).send(request);
  // A config that the host refuses is a failed request, not a misuse of this command.
  if (reply.status() == BH_ERROR_CONFIG) {
    print_error(reply.error());
    return exit_failed;
  }
  if (arguments.has("--json")) {
    print_json(*reply);
  } else {
    print(describe(*reply));
  }
  return exit_done;
}

// Prints one line for each item, until the host stops.
int follow_items(const Arguments& arguments, bh::View request, Describe describe) {
  const auto print_item = [&](bh::View item) {
    if (item.is_null()) {
      os::write_text(stderr, "following the host; Ctrl+C ends it\n");
    } else if (arguments.has("--json")) {
      print(bh::Host::to_json(item) + "\n");
    } else if (item.find("missed") != nullptr) {
      print(fmt::format("({} missed)\n", item["missed"].integer_or(0)));
    } else {
      print(describe(item) + "\n");
    }
    return true;
  };
  running_host(arguments).send(request, print_item).check();
  return exit_done;
}

Command plugin_command(const std::string& verb, std::string help) {
  const auto run = [verb](const Arguments& arguments) {
    return ask_and_print(arguments, bh::map({{"command", verb}, {"id", arguments.get("ID")}}),
                         [](bh::View reply) {
                           const std::string why = member_text(reply["cause"], "message");
                           return fmt::format("{} is {}{}{}\n{}", member_text(reply, "id"),
                                              member_text(reply, "state"), why.empty() ? "" : ": ",
                                              why, fix_line("  ", reply["cause"]["fix"].string()));
                         });
  };
  return {"ctl " + verb, std::move(help),
          with_running_host({{"ID", Parameter::required, "The plugin"}}), run};
}

int upgrade_plugin(const Arguments& arguments) {
  const bh::Result<bh::Value> reply =
      running_host(arguments).send(bh::map({{"command", "upgrade"}, {"id", arguments.get("ID")}}));
  if (!reply) {
    print_error(reply.error());
    return exit_failed;
  }
  if (arguments.has("--json")) {
    print_json(*reply);
  } else {
    print(fmt::format("{} now runs version {}\n", member_text(*reply, "id"),
                      member_text(*reply, "version")));
  }
  return exit_done;
}

int reload_host(const Arguments& arguments) {
  return ask_and_print(arguments, bh::map({{"command", "reload"}}), [](bh::View reply) {
    const bool is_explained = reply["outcome"].string() == "ready" || reply["problems"].size() != 0;
    return fmt::format("{}\n{}the host is {}{}\n", member_text(reply, "message"),
                       problems_text(reply["problems"]), member_text(reply, "outcome"),
                       is_explained ? "" : "; see `bulkhead status`");
  });
}

// The host opens them, so one of this command's own descriptors needs another name.
bh::Value files_for_host(const std::vector<FileOption>& files) {
  bh::Value list = bh::list();
  for (const FileOption& file : files) {
    const std::optional<unsigned> descriptor = file.descriptor;
    const std::string path = descriptor ? os::path_for_others(*descriptor) : file.path;
    if (path.empty()) {
      throw bh::Exception(BH_ERROR_UNSUPPORTED,
                          "on this system, a running host cannot open this command's streams",
                          "lend a file, or use `bulkhead call`");
    }
    const char* const access = !file.is_written ? "read" : descriptor ? "append" : "write";
    list.push(bh::map({{"key", file.key}, {"path", path}, {"access", access}}));
  }
  return list;
}

int call_running_host(const Arguments& arguments) {
  const CallOptions options = read_call_options(arguments);
  const bh::Value request =
      bh::map({{"command", "call"},
               {"service", arguments.get("SERVICE")},
               {"method", arguments.get("METHOD")},
               {"arguments", options.arguments},
               {"lend", files_for_host(options.files)},
               {"timeout_ms", duration_option(arguments, "--timeout", "30s")}});
  const bh::Result<bh::Value> reply = running_host(arguments).send(request, [&](bh::View item) {
    options.print_result(bh::Host::to_json(item) + "\n");
    return true;
  });
  // A provider's BH_ERROR_ARGUMENT is a failed call, not a misuse of this command.
  if (!reply) {
    print_error(reply.error());
    return exit_failed;
  }
  options.print_result(bh::Host::to_json(*reply, BH_JSON_INDENT | BH_JSON_ESCAPE_STRAY_BYTES) +
                       "\n");
  return exit_done;
}

int list_host_calls(const Arguments& arguments) {
  return ask_and_print(arguments,
                       bh::map({{"command", "calls"}, {"id", optional_text(arguments, "ID")}}),
                       calls_table);
}

int list_host_services(const Arguments& arguments) {
  return ask_and_print(arguments, bh::map({{"command", "services"}}), [](bh::View services) {
    std::size_t name_width = 7;
    std::size_t provider_width = 8;
    for (const bh::View service : services.items()) {
      name_width = std::max(name_width, service["service"].size());
      provider_width = std::max(provider_width, service["provider"].size());
    }
    const auto line = [&](std::string_view name, std::string_view version,
                          std::string_view provider, std::string_view state) {
      return fmt::format("{:{}}  {:7}  {:{}}  {}\n", name, name_width, version, provider,
                         provider_width, state);
    };
    std::string text = line("SERVICE", "VERSION", "PROVIDER", "STATE");
    for (const bh::View service : services.items()) {
      text += line(member_text(service, "service"), json_text(service["version"]),
                   member_text(service, "provider"), member_text(service, "state"));
    }
    return text;
  });
}

int follow_host_events(const Arguments& arguments) {
  const bh::Value request =
      bh::map({{"command", "events"}, {"topic", optional_text(arguments, "TOPIC")}});
  return follow_items(arguments, request, [](bh::View event) {
    const std::string publisher = member_text(event, "publisher");
    return fmt::format("{}  {}  {}", member_text(event, "topic"),
                       publisher.empty() ? "-" : publisher, json_text(event["value"]));
  });
}

int trace_host_calls(const Arguments& arguments) {
  const bh::Value request = bh::map({{"command", "trace"},
                                     {"id", optional_text(arguments, "ID")},
                                     {"slower_ms", duration_option(arguments, "--slower", "0s")},
                                     {"values", arguments.has("--values")}});
  return follow_items(arguments, request, [](bh::View call) {
    std::string line = fmt::format(
        "{}  {} -> {}  {}.{}  {}  {:.3f} ms", member_text(call, "at"), member_text(call, "caller"),
        printable_line(call["provider"].string_or("-")), member_text(call, "service"),
        member_text(call, "method"), member_text(call, "status"), call["ms"].double_or(0));
    // A host of 1.1 does not say.
    if (const bh::CallView times(call); call.find("ran_ms") != nullptr) {
      line += fmt::format(" (waited {:.3f}, ran {:.3f})", times.waited_ms(), times.ran_ms());
      line += times.files().empty() ? "" : "  lent: " + lent_files_text(times);
    }
    for (const std::string_view key : {"arguments", "reply", "error"}) {
      if (const bh_value* const value = call.find(key)) {
        line += fmt::format("  {}: {}", key, json_text(value));
      }
    }
    return line;
  });
}

int set_host_log_level(const Arguments& arguments) {
  const bh::Value request = bh::map({{"command", "log-level"},
                                     {"level", arguments.get("LEVEL")},
                                     {"id", optional_text(arguments, "ID")}});
  return ask_and_print(arguments, request, [](bh::View reply) {
    return fmt::format("the log level of {} is {}\n",
                       printable_line(reply["id"].string_or("the host and every plugin")),
                       member_text(reply, "level"));
  });
}

} // namespace

Commands ctl_commands() {
  return {
      {"ctl", "Steer a running host, and look inside it", {}, {}},
      plugin_command("restart", "Restart a plugin, or try a failed one again, and wait for it"),
      plugin_command("enable", "Start a disabled plugin, and wait for it"),
      plugin_command("disable", "Stop a plugin until it is enabled, or its entry changes"),
      {"ctl upgrade",
       "Run an isolated plugin's new library and entry, and lose no call, client or state",
       with_running_host({{"ID", Parameter::required, "The plugin"}}), upgrade_plugin},
      {"ctl reload", "Read the config again, wait for the result, and say what changed",
       with_running_host(), reload_host},
      {"ctl call", "Call a service of the running host, and print its items and its reply",
       with_running_host(with_call(
           {{"--timeout", Parameter::optional, "How long to wait for the reply; 30s by default"}})),
       call_running_host},
      {"ctl calls", "List the calls under way, oldest first, with the time waited and run",
       with_running_host(
           {{"ID", Parameter::optional, "Only the calls that this plugin makes or serves"}}),
       list_host_calls},
      {"ctl services", "List the services and their providers", with_running_host(),
       list_host_services},
      {"ctl events", "Print events as they are published",
       with_running_host({{"TOPIC", Parameter::optional, "One topic, or a prefix and *"}}),
       follow_host_events},
      {"ctl trace", "Print calls as they complete",
       with_running_host(
           {{"ID", Parameter::optional, "Only the calls that this plugin makes or serves"},
            {"--slower", Parameter::optional,
             "Only the calls that take at least this long, such as 1s"},
            {"--values", Parameter::flag, "Show arguments and replies, without known secrets"}}),
       trace_host_calls},
      {"ctl log-level", "Set the least level that is logged",
       with_running_host({{"LEVEL", Parameter::required, "debug, info, warning or error"},
                          {"ID", Parameter::optional, "Only for this plugin"}}),
       set_host_log_level},
  };
}

} // namespace bulkhead::cli
