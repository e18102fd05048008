// The files that a program's command names.
#pragma once

#include "config/config.hpp"

namespace bulkhead {

// The absolute path of what its first word names, which may be on the PATH.
Result<std::string> locate_program(const PluginSettings& settings);

// Those of its further words that are files, as absolute paths.
std::vector<std::string> files_in_command(const ProgramCommand& program);

// The program, if it is there, and those files that are scripts by their names.
std::vector<std::string> code_of_program(const PluginSettings& settings);

} // namespace bulkhead
