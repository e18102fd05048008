// `credentials list`, `get`, `set`, `unset` and `flatten`
#include <bulkhead/cpp/report_view.hpp>
#include <bulkhead/ext/yaml.h>

#include "frame/command.hpp"
#include "frame/duration.hpp"
#include "frame/output.hpp"
#include "frame/signals.hpp"
#include "system/home_owner.hpp"
#include "system/secret_input.hpp"

namespace bulkhead::cli {
namespace {

// The plugin's failure comes back as the command's error, so it is not logged as well.
bh::HostOptions credentials_host_options(const Arguments& arguments) {
  bh::HostOptions options = host_options(arguments.get("--home"));
  options.log = [log = options.log](bh_log_level level, const char* source, const char* message) {
    if (level < BH_LOG_ERROR) {
      log(level, source, message);
    }
  };
  return options;
}

bh::Value credentials_settings(const Arguments& arguments) {
  bh::Value config = bh::map({{"poll_ms", 0}, {"allow_exposed", arguments.has("--allow-exposed")}});
  if (arguments.values.contains("--environment")) {
    const std::string word = arguments.get("--environment", "true");
    if (word != "first" && word != "true" && word != "false") {
      throw bh::Exception(BH_ERROR_ARGUMENT, "--environment takes first, true or false");
    }
    config.add("environment", word == "first" ? bh::Value(word) : bh::Value(word == "true"));
  }
  return config;
}

bh::Value call_credentials(const Arguments& arguments, const char* method, bh::View parameters) {
  bh::Value config = credentials_settings(arguments);
  if (arguments.values.contains("--timeout")) {
    config.add("lock_timeout_ms", duration_option(arguments, "--timeout", "30s"));
  }
  const bh::Value plugin = bh::map(
      {{"id", "credentials"}, {"use", "credentials"}, {"required", true}, {"config", config}});
  const os::ActingAsOwner owner(arguments.get("--home"));
  const bh::Host host(credentials_host_options(arguments));
  host.configure(bh::map({{"plugins", bh::list({plugin})}}));
  const Signals signals(host);
  if (host.boot() == BH_OUTCOME_FAILED) {
    const bh::Value report = host.report();
    const bh::CauseView cause = bh::ReportView(report).plugins().at(0).cause();
    throw bh::Exception(BH_ERROR_FAILED, std::string(cause.message()), std::string(cause.fix()));
  }
  return *host.call("credentials", method, parameters);
}

// Whatever follows the name is likely to be the secret, so the parser must not get to quote it.
bh::Value credential_named(const Arguments& arguments) {
  if (arguments.all("NAME").size() != 1) {
    throw bh::Exception(BH_ERROR_ARGUMENT, "give exactly one name",
                        "a value goes to stdin, since anyone can see a command line");
  }
  return bh::map({{"name", arguments.get("NAME")}});
}

int list_credentials(const Arguments& arguments) {
  const bh::Value names = call_credentials(arguments, "list", {});
  for (const char* section : {"refs", "records"}) {
    for (const bh::View name : names[section].items()) {
      print(std::string(name.string()) + "\n");
    }
  }
  return exit_done;
}

int get_credential(const Arguments& arguments) {
  const bh::Value value = call_credentials(arguments, "get", credential_named(arguments))["value"];
  value.is(BH_STRING) ? print(std::string(value.string()) + "\n") : print_json(value);
  return exit_done;
}

bh::Value record_from_json(const std::string& json) {
  bh::Result<bh::Value> record = bh::Host::from_json(json);
  if (!record) {
    throw bh::Exception(BH_ERROR_ARGUMENT, "a record must be JSON: " + record.error().reason);
  }
  return *std::move(record);
}

int set_credential(const Arguments& arguments) {
  bh::Value parameters = credential_named(arguments);
  std::string text = *os::read_secret("Value (not shown): ", BH_YAML_MAX_SIZE);
  if (text.size() > BH_YAML_MAX_SIZE) {
    throw bh::Exception(BH_ERROR_ARGUMENT, "the value is larger than 4 MiB");
  }
  // "\r\n" ends the one line that PowerShell pipes. Among several lines, it is part of the text.
  const bool one_line = text.find('\n') + 1 == text.size();
  text.resize(text.size() - (one_line && text.ends_with("\r\n") ? 2
                             : text.ends_with('\n')             ? 1
                                                                : 0));
  const bool is_record = arguments.get("NAME").find('/') != std::string::npos;
  call_credentials(arguments, "set",
                   parameters.add("value", is_record ? record_from_json(text) : bh::Value(text)));
  return exit_done;
}

int unset_credential(const Arguments& arguments) {
  call_credentials(arguments, "unset", credential_named(arguments));
  return exit_done;
}

int flatten_credentials(const Arguments& arguments) {
  call_credentials(arguments, "flatten", {});
  return exit_done;
}

} // namespace

Commands credentials_commands() {
  const Parameter name{"NAME", Parameter::many, "A ref such as API_KEY, or a record's scope/id"};
  const Parameter timeout{"--timeout", Parameter::optional, "How long to wait for the lock (30s)"};
  const Parameter home = home_option();
  const Parameter exposed = allow_exposed_option();
  const Parameter environment{"--environment", Parameter::optional,
                              "first: an exported value wins, as in dsh. true: the stored one does "
                              "(the default). false: ignore the environment"};
  return {
      {"credentials", "Read and change the credentials of a home", {}, {}},
      {"credentials list", "Print the names, one a line", {home, exposed}, list_credentials},
      {"credentials get", "Print a value", {name, home, environment, exposed}, get_credential},
      {"credentials set",
       "Set a value, read from stdin",
       {name, home, timeout, environment, exposed},
       set_credential},
      {"credentials unset",
       "Remove a value",
       {name, home, timeout, environment, exposed},
       unset_credential},
      {"credentials flatten",
       "Give a file without records the flat form, which dsh 0.1.0 reads",
       {home, timeout, exposed},
       flatten_credentials},
  };
}

} // namespace bulkhead::cli
