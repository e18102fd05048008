#pragma once

#include "config/config.hpp"

namespace bulkhead {

// What a reload does to the entries, such as "added a; restarted b (config, max_jobs)". It names
// keys and no values, which may be secrets.
std::string describe_changes(const Config& before, const Config& after);

} // namespace bulkhead
