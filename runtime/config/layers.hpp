// From files, values and settings to one config.
#pragma once

#include <bulkhead/config.h>

#include <span>

#include "config/config.hpp"

namespace bulkhead {

// Fails with BH_ERROR_CONFIG, unless the system is out of descriptors. A relative path that is
// not written in a file starts at `directory`. With `lenient`, a mistake in an optional layer
// holds back the plugins that it may be about.
Result<Config> read_layers(std::span<const bh_config_layer> layers, const std::string& directory,
                           bool lenient);

// Refuses a reload that lifts a restriction while the file of an optional layer has gone, as it
// does for a moment when some editors save it.
Result<void> check_layers_that_have_gone(const Config& running, const Config& next);

} // namespace bulkhead
