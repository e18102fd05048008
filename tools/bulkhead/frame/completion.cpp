#include "completion.hpp"

#include <bulkhead/cpp/result.hpp>
#include <fmt/format.h>

#include "replaced.hpp"

namespace bulkhead::cli {
namespace {

// What may follow the words of one command, of a group, or of none.
struct CompletionPoint {
  std::string command;
  std::vector<Parameter> subcommands{};
  std::vector<Parameter> options{};
};

std::vector<CompletionPoint> completion_points(const Commands& commands) {
  std::vector<CompletionPoint> points{{""}};
  points[0].options = {{"--version", Parameter::flag, "Print the version"},
                       {"--manual", Parameter::flag, "Print the manual page, in roff"}};
  for (const Command& command : commands) {
    const std::size_t space = command.name.find(' ');
    const std::string group = space == std::string::npos ? "" : command.name.substr(0, space);
    for (CompletionPoint& point : points) {
      if (point.command == group) {
        point.subcommands.push_back(
            {command.name.substr(space + 1), Parameter::flag, command.help});
      }
    }
    points.push_back({command.name});
    for (const Parameter& parameter : command.parameters) {
      if (parameter.name.starts_with('-')) {
        points.back().options.push_back(parameter);
      }
    }
  }
  for (CompletionPoint& point : points) {
    point.options.push_back({"--help", Parameter::flag, "Print the help"});
  }
  return points;
}

// All three shells read this alike, but for a backslash, which no help has.
std::string shell_quoted(const std::string& text) {
  return "'" + replaced(text, "'", R"('\'')") + "'";
}

std::string quoted_names(const std::vector<Parameter>& parameters, bool with_help) {
  std::string words;
  for (const Parameter& each : parameters) {
    words += with_help ? shell_quoted(each.name + ":" + each.help) : each.name;
    words += &each != &parameters.back() ? " " : "";
  }
  return words;
}

// The cases of a `case` on the command's words, for bash and zsh.
std::string completion_cases(const Commands& commands, bool with_help) {
  std::string cases;
  for (const auto& [command, subcommands, options] : completion_points(commands)) {
    cases += fmt::format("  {}) subcommands=({}) flags=({}) ;;\n", shell_quoted(command),
                         quoted_names(subcommands, with_help), quoted_names(options, with_help));
  }
  return cases;
}

std::string bash_completion(const Commands& commands) {
  return R"sh(# bash completion for bulkhead
_bulkhead_look_up() {
  case $1 in
)sh" + completion_cases(commands, false) +
         R"sh(  *) subcommands=() flags=() ;;
  esac
}

_bulkhead() {
  local subcommands flags word path= typed=${COMP_WORDS[COMP_CWORD]}
  COMPREPLY=()
  _bulkhead_look_up ''
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    [[ $word == -- ]] && return
    if ((${#subcommands[@]})); then
      path=${path:+$path }$word
      _bulkhead_look_up "$path"
    fi
  done
  if [[ $typed == -* ]]; then
    COMPREPLY=($(compgen -W "${flags[*]}" -- "$typed"))
  else
    COMPREPLY=($(compgen -W "${subcommands[*]}" -- "$typed"))
  fi
}
complete -o default -F _bulkhead bulkhead
)sh";
}

std::string zsh_completion(const Commands& commands) {
  return R"sh(#compdef bulkhead
_bulkhead_look_up() {
  case $1 in
)sh" + completion_cases(commands, true) +
         R"sh(  *) subcommands=() flags=() ;;
  esac
}

_bulkhead() {
  local -a subcommands flags
  local word given=
  _bulkhead_look_up ''
  for word in "${(@)words[2,CURRENT-1]}"; do
    [[ $word == -- ]] && { _files; return }
    if (($#subcommands)); then
      given=${given:+$given }$word
      _bulkhead_look_up "$given"
    fi
  done
  if [[ $PREFIX == -* ]]; then
    _describe option flags
  elif (($#subcommands)); then
    _describe command subcommands
  else
    _files
  fi
}

if [[ $funcstack[1] == _bulkhead ]]; then _bulkhead "$@"; else compdef _bulkhead bulkhead; fi
)sh";
}

std::string fish_completion(const Commands& commands) {
  std::string script = R"sh(# fish completion for bulkhead
function __bulkhead_words
    string join ' ' -- (commandline -opc)[2..] ''
end
)sh";
  for (const auto& [command, subcommands, options] : completion_points(commands)) {
    // A group's subcommands and options come right after it, and a command's anywhere after it.
    const std::string head = fmt::format(
        R"sh(complete -c bulkhead -n 'string match -q -- "{}{}{}" "$(__bulkhead_words)"')sh",
        command, command.empty() ? "" : " ", subcommands.empty() ? "*" : "");
    for (const Parameter& each : subcommands) {
      script += fmt::format("{} -f -a {} -d {}\n", head, each.name, shell_quoted(each.help));
    }
    for (const Parameter& each : options) {
      script += fmt::format("{} -l {}{} -d {}\n", head, each.name.substr(2),
                            each.kind == Parameter::flag ? "" : " -r", shell_quoted(each.help));
    }
  }
  return script;
}

} // namespace

std::string completion_script(const Commands& commands, const std::string& shell) {
  if (shell == "bash") {
    return bash_completion(commands);
  }
  if (shell == "zsh") {
    return zsh_completion(commands);
  }
  if (shell == "fish") {
    return fish_completion(commands);
  }
  throw bh::Exception(BH_ERROR_ARGUMENT, "there is no completion for `" + shell + "`",
                      "give bash, zsh or fish");
}

} // namespace bulkhead::cli
