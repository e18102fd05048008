#pragma once

#include "command.hpp"

namespace bulkhead::cli {

// bulkhead(1), in roff. It comes from the commands themselves, so that it cannot fall behind them.
std::string manual_page(const Commands& commands);

} // namespace bulkhead::cli
