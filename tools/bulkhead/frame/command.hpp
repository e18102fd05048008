// How a file declares its commands. Only main.cpp knows the parser, which is slow to compile.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

namespace bulkhead::cli {

enum ExitStatus : int { exit_done = 0, exit_failed = 1, exit_usage = 2, exit_degraded = 3 };

struct Parameter {
  // An option of `many` may be repeated. One that is a `list` is required, and takes several
  // values.
  enum Kind { flag, optional, required, many, list };

  std::string name; // "--home" for an option, "CONFIG" for a positional argument
  Kind kind;
  std::string help;
  bool is_path = false; // so a leading `~` is expanded
};

// What was given, by each parameter's name.
class Arguments {
public:
  [[nodiscard]] bool has(const std::string& name) const { return !all(name).empty(); }
  [[nodiscard]] std::string get(const std::string& name, const std::string& otherwise = {}) const {
    return has(name) ? all(name).front() : otherwise;
  }
  [[nodiscard]] const std::vector<std::string>& all(const std::string& name) const {
    return values.at(name);
  }

  std::map<std::string, std::vector<std::string>> values;
};

// A bh::Exception from `run` is printed. It exits with exit_usage for BH_ERROR_CONFIG and
// BH_ERROR_ARGUMENT, and otherwise with exit_failed.
struct Command {
  std::string name; // "boot", or "sessions list"
  std::string help;
  std::vector<Parameter> parameters;
  std::function<int(const Arguments&)> run; // empty for a group, such as "sessions"
};

using Commands = std::vector<Command>;

inline Parameter home_option() {
  return {"--home", Parameter::required, "The home directory, unless $BULKHEAD_HOME names it",
          true};
}
inline Parameter allow_exposed_option() {
  return {
      "--allow-exposed", Parameter::flag,
      "Accept a credentials file that other users can access, where its mount leaves no choice"};
}
inline Parameter json_option() {
  return {"--json", Parameter::flag, "Print JSON"};
}

Commands boot_commands();
Commands call_commands();
Commands mcp_commands();
Commands lock_commands();
Commands run_commands();
Commands session_commands();
Commands credentials_commands();
Commands report_commands();
Commands doctor_commands();
Commands new_commands();
Commands validate_commands();
Commands describe_commands();
Commands check_commands();
Commands status_commands();
Commands top_commands();
Commands ctl_commands();

} // namespace bulkhead::cli
