// What `doctor` checks of a home's locks: which are held or stale, what crashed writers left, and
// whether that of the credentials can be taken at all.
#pragma once

#include "findings.hpp"

namespace bulkhead::cli {

void check_locks(const bh::Host& host, Findings& findings);

} // namespace bulkhead::cli
