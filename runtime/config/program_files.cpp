#include "config/program_files.hpp"

#include <array>
#include <span>

#include "os/file.hpp"
#include "os/location.hpp"
#include "os/process.hpp"

namespace bulkhead {
namespace {

bool is_named_like_code(std::string_view file) {
  static constexpr std::array endings{".js",  ".mjs", ".cjs", ".ts",  ".py", ".pyz",
                                      ".jar", ".sh",  ".rb",  ".php", ".pl", ".dll"};
  return std::ranges::any_of(endings, [&](const char* ending) { return file.ends_with(ending); });
}

// As in [node, server.js]. Any other program may mean something else by its first argument.
Result<void> check_script(const ProgramCommand& program) {
  const std::string interpreter = os::file_name(program.command.front());
  const std::string script = program.command.size() > 1 ? program.command[1] : "";
  if ((interpreter != "node" && interpreter != "node.exe" && !interpreter.starts_with("python")) ||
      !is_named_like_code(script) || script.starts_with('-') || script.starts_with('$')) {
    return {};
  }
  const std::string path = *os::absolute_path(script, program.directory);
  if (os::stat_path({nullptr, path.c_str()}).status() == BH_ERROR_NOT_FOUND) {
    return Error{BH_ERROR_NOT_FOUND, "cannot run " + path + ": no such file",
                 "install it, or correct its path in `run`"};
  }
  return {};
}

} // namespace

Result<std::string> locate_program(const PluginSettings& settings) {
  if (const Result<void> script = check_script(*settings.program); !script) {
    return script.error();
  }
  os::Command command;
  command.arguments = {settings.program->command.front()};
  command.directory = settings.program->directory;
  if (const auto path = settings.env.find("PATH"); path != settings.env.end()) {
    command.environment = {"PATH=" + path->second.text};
  }
  return os::locate(command);
}

std::vector<std::string> files_in_command(const ProgramCommand& program) {
  std::vector<std::string> files;
  for (const std::string& word : std::span(program.command).subspan(1)) {
    const Result<std::string> path = os::absolute_path(word, program.directory);
    const Result<bh_file_info> found =
        path ? os::stat_path({nullptr, path->c_str()}) : path.error();
    if (found && found->type == BH_FILE_REGULAR) {
      files.push_back(*path);
    }
  }
  return files;
}

std::vector<std::string> code_of_program(const PluginSettings& settings) {
  std::vector<std::string> files = files_in_command(*settings.program);
  std::erase_if(files, [](const std::string& file) { return !is_named_like_code(file); });
  if (Result<std::string> program = locate_program(settings)) {
    files.push_back(*std::move(program));
  }
  return files;
}

} // namespace bulkhead
