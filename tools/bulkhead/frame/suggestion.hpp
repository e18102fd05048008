// What someone probably meant by a command line that was refused.
#pragma once

#include <optional>

#include "command.hpp"

namespace bulkhead::cli {

// Names the first word that is no command, or no option of its command, and the nearest that is.
// Nothing if the trouble is another.
std::optional<std::string> explain_unknown_word(const Commands& commands,
                                                const std::vector<std::string>& words);

} // namespace bulkhead::cli
