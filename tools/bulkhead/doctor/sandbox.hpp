// `doctor`'s look at what this machine's sandbox can enforce.
#pragma once

#include "findings.hpp"

namespace bulkhead::cli {

// It starts sandboxed helpers, which touch no home and no network.
std::vector<Finding> examine_sandbox();

} // namespace bulkhead::cli
