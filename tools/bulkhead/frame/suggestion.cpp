#include "suggestion.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "text/words.hpp"

namespace bulkhead::cli {
namespace {

std::optional<std::string> explain_unknown_option(const Command& command,
                                                  std::span<const std::string> words) {
  std::vector<std::string_view> options{"help"};
  for (const Parameter& parameter : command.parameters) {
    if (parameter.name.starts_with("--")) {
      options.push_back(std::string_view(parameter.name).substr(2));
    }
  }
  for (const std::string_view word : words) {
    if (word == "--") {
      break;
    }
    const std::string_view option = word.substr(0, word.find('='));
    if (option.starts_with("--") && std::ranges::count(options, option.substr(2)) == 0) {
      const std::optional<std::string_view> nearest = nearest_word(option.substr(2), options);
      return fmt::format("`{}` has no option `{}`{}", command.name, option,
                         nearest ? fmt::format("; the nearest is `--{}`", *nearest) : "");
    }
  }
  return std::nullopt;
}

// Among the commands of the group. Failing that, the word may be a command of another group.
std::string command_hint(const Commands& commands, const std::string& group,
                         const std::string& word) {
  std::vector<std::string_view> siblings;
  std::vector<std::string> namesakes;
  for (const Command& command : commands) {
    const std::size_t last_word = command.name.find(' ') + 1;
    if (command.name.substr(0, last_word) == group) {
      siblings.push_back(std::string_view(command.name).substr(last_word));
    } else if (command.name.substr(last_word) == word) {
      namesakes.push_back("`" + command.name + "`");
    }
  }
  if (!namesakes.empty()) {
    return "; there is " + join_names(namesakes);
  }
  const std::optional<std::string_view> nearest = nearest_word(word, siblings);
  return nearest ? fmt::format("; the nearest is `{}{}`", group, *nearest) : "";
}

} // namespace

std::optional<std::string> explain_unknown_word(const Commands& commands,
                                                const std::vector<std::string>& words) {
  std::string group; // with a space at its end
  for (std::size_t index = 0; index < words.size() && !words[index].starts_with('-'); ++index) {
    const std::string name = group + words[index];
    const auto command = std::ranges::find(commands, name, &Command::name);
    if (command == commands.end()) {
      return fmt::format("there is no command `{}`{}", name,
                         command_hint(commands, group, words[index]));
    }
    if (command->run) {
      return explain_unknown_option(*command, std::span(words).subspan(index + 1));
    }
    group = name + " ";
  }
  return std::nullopt;
}

} // namespace bulkhead::cli
