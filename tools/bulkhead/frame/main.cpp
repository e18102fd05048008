// The `bulkhead` command: a host like any other.
#include <CLI/CLI.hpp>

#include <algorithm>
#include <optional>
#include <sstream>

#include "command.hpp"
#include "completion.hpp"
#include "manual.hpp"
#include "output.hpp"
#include "suggestion.hpp"
#include "system/console.hpp"
#include "system/exit_guard.hpp"
#include "text/paths.hpp"

namespace bulkhead::cli {
namespace {

Commands all_commands() {
  Commands all;
  for (const Commands& some : {
           boot_commands(),
           call_commands(),
           mcp_commands(),
           status_commands(),
           top_commands(),
           ctl_commands(),
           validate_commands(),
           describe_commands(),
           session_commands(),
           report_commands(),
           doctor_commands(),
           credentials_commands(),
           lock_commands(),
           run_commands(),
           new_commands(),
           check_commands(),
       }) {
    all.insert(all.end(), some.begin(), some.end());
  }
  all.push_back({"completion",
                 "Print the script that completes this command in a shell",
                 {{"SHELL", Parameter::required, "bash, zsh or fish"}},
                 [](const Arguments& arguments) {
                   print(completion_script(all_commands(), arguments.get("SHELL")));
                   return exit_done;
                 }});
  return all;
}

// What a required option is if it is left out, or empty.
std::string default_of(const std::string& name, Parameter::Kind kind) {
  return name == "--home" && kind == Parameter::required ? home_from_environment() : "";
}

CLI::App* declare(CLI::App& root, const Command& command) {
  const std::size_t space = command.name.find(' ');
  CLI::App& parent =
      space == std::string::npos ? root : *root.get_subcommand(command.name.substr(0, space));
  CLI::App* const app = parent.add_subcommand(command.name.substr(space + 1), command.help);
  app->require_subcommand(command.run ? 0 : 1);
  for (const auto& [name, kind, help, is_path] : command.parameters) {
    if (kind == Parameter::flag) {
      app->add_flag(name)->description(help);
    } else if (kind == Parameter::list) {
      app->add_option(name)
          ->description(help)
          ->required()
          ->expected(1, -1)
          ->allow_extra_args()
          ->take_all();
    } else if (kind != Parameter::many) {
      app->add_option(name)->description(help)->required(kind == Parameter::required &&
                                                         default_of(name, kind).empty());
    } else if (name.starts_with('-')) {
      app->add_option(name)->description(help)->take_all();
    } else {
      app->add_option(name)->description(help)->expected(1, -1)->allow_extra_args()->take_all();
    }
  }
  return app;
}

// Everything after `--` is taken as it is: CLI11 would split "[a,b]" into two.
Arguments collect(const CLI::App& app, const Command& command, std::vector<std::string> rest) {
  Arguments arguments;
  for (const auto& [name, kind, help, is_path] : command.parameters) {
    std::vector<std::string>& values = arguments.values[name] = app.get_option(name)->results();
    if (kind == Parameter::many && !name.starts_with('-')) {
      values.insert(values.end(), rest.begin(), rest.end());
    }
    if (std::string otherwise = default_of(name, kind); values.empty() && !otherwise.empty()) {
      values.push_back(std::move(otherwise));
    }
    if (is_path) {
      for (std::string& path : values) {
        path = *expand_tilde(path);
      }
    }
  }
  return arguments;
}

bool takes_rest(const Commands& commands, const std::vector<std::string>& words) {
  return !words.empty() && std::ranges::any_of(commands, [&](const Command& command) {
    return command.name == words.front() && !command.parameters.empty() &&
           command.parameters.back().kind == Parameter::many &&
           !command.parameters.back().name.starts_with('-');
  });
}

// `words` with the command's name first. Nothing unless all that is before the end of that name are
// options of this command.
std::optional<std::vector<std::string>> with_name_first(const Command& command,
                                                        const std::vector<std::string>& words) {
  std::vector<std::string> name_words;
  std::vector<std::string> options;
  std::string name;
  auto word = words.begin();
  for (; word != words.end() && name != command.name; ++word) {
    if (!word->starts_with('-')) {
      name += (name.empty() ? "" : " ") + name_words.emplace_back(*word);
      continue;
    }
    const auto option =
        std::ranges::find(command.parameters, word->substr(0, word->find('=')), &Parameter::name);
    if (option == command.parameters.end()) {
      return std::nullopt;
    }
    options.push_back(*word);
    if (option->kind != Parameter::flag && *word == option->name && word + 1 != words.end()) {
      options.push_back(*++word);
    }
  }
  if (name != command.name) {
    return std::nullopt;
  }
  name_words.insert(name_words.end(), options.begin(), options.end());
  name_words.insert(name_words.end(), word, words.end());
  return name_words;
}

// CLI11 knows a command's options only after its name, but `ctl --json restart a` is as clear.
std::vector<std::string> with_options_last(const Commands& commands,
                                           std::vector<std::string> words) {
  for (const Command& command : commands) {
    if (auto ordered = command.run ? with_name_first(command, words) : std::nullopt) {
      return *std::move(ordered);
    }
  }
  return words;
}

int dispatch(std::vector<std::string> words) {
  CLI::App root("Hosts plugins, each in a compartment of its own.", "bulkhead");
  root.set_version_flag("--version", std::string("bulkhead ") + bh_version());
  root.require_subcommand(0, 1);
  const Commands commands = all_commands();
  words = with_options_last(commands, std::move(words));
  const CLI::Option* const manual =
      root.add_flag("--manual")->description("Print the manual page, in roff");
  std::vector<CLI::App*> apps;
  for (const Command& command : commands) {
    apps.push_back(declare(root, command));
  }
  std::vector<std::string> rest;
  if (const auto dashes = std::ranges::find(words, "--");
      dashes != words.end() && takes_rest(commands, words)) {
    rest.assign(dashes + 1, words.end());
    words.erase(dashes, words.end());
  }
  try {
    root.parse(std::vector(words.rbegin(), words.rend()));
  } catch (const CLI::ParseError& error) {
    if (const auto unknown = explain_unknown_word(commands, words);
        unknown && error.get_exit_code() != 0) {
      throw bh::Exception(BH_ERROR_ARGUMENT, *unknown, "see --help");
    }
    std::ostringstream help;
    const int status = root.exit(error, help);
    print(help.str());
    return status == 0 ? exit_done : exit_usage;
  }
  if (manual->count() != 0) {
    print(manual_page(commands));
    return exit_done;
  }
  for (std::size_t index = 0; index < commands.size(); ++index) {
    if (commands[index].run && apps[index]->parsed()) {
      return commands[index].run(collect(*apps[index], commands[index], rest));
    }
  }
  std::fputs(root.help().c_str(), stderr);
  return exit_usage;
}

} // namespace
} // namespace bulkhead::cli

int main(int count, char** arguments) {
  using namespace bulkhead::cli;
  int status = exit_failed;
  try {
    status = dispatch(bulkhead::os::begin_console(count, arguments));
  } catch (...) {
    const bh::Error error = bh::current_error();
    print_error(error);
    if (error.status == BH_ERROR_CONFIG || error.status == BH_ERROR_ARGUMENT) {
      status = exit_usage;
    }
  }
  flush_log();
  bulkhead::os::settle_exit(status);
  return status;
}
