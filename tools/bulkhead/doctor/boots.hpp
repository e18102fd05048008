// `doctor`'s look at the stored reports.
#pragma once

#include "findings.hpp"

namespace bulkhead::cli {

void check_boots(const bh::Host& host, Findings& findings);

} // namespace bulkhead::cli
