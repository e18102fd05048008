// Shell completion, made from the table of commands.
#pragma once

#include "command.hpp"

namespace bulkhead::cli {

// `shell` is "bash", "zsh" or "fish". Throws for any other.
std::string completion_script(const Commands& commands, const std::string& shell);

} // namespace bulkhead::cli
