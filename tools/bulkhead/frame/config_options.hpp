// CONFIG, `--user` and `--set`: the layers of a command's config.
#pragma once

#include <bulkhead/bulkhead.hpp>

#include "command.hpp"

namespace bulkhead::cli {

// `others`, between CONFIG and the two options.
std::vector<Parameter> with_config(std::vector<Parameter> others);

bh::Result<void> configure(const bh::Host& host, const Arguments& arguments);

} // namespace bulkhead::cli
