#include "config/program_files.hpp"

#include <array>
#include <span>

#include "os/file.hpp"
#include "os/location.hpp"
#include "os/process.hpp"

namespace bulkhead {

Result<std::string> locate_program(const PluginSettings& settings) {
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
  static constexpr std::array endings{".js",  ".mjs", ".cjs", ".ts",  ".py", ".pyz",
                                      ".jar", ".sh",  ".rb",  ".php", ".pl", ".dll"};
  std::vector<std::string> files = files_in_command(*settings.program);
  std::erase_if(files, [](const std::string& file) {
    return std::ranges::none_of(endings,
                                [&](const char* ending) { return file.ends_with(ending); });
  });
  if (Result<std::string> program = locate_program(settings)) {
    files.push_back(*std::move(program));
  }
  return files;
}

} // namespace bulkhead
