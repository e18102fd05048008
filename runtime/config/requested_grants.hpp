// The grants that a manifest asks for. They are only ever compared with those of the config.
#pragma once

#include "base/result.hpp"
#include "config/sandbox_grants.hpp"

namespace bulkhead {

// `json` is the manifest's `grants`. Relative paths start at `directory`.
Result<SandboxGrants> read_requested_grants(std::string_view json, const std::string& directory);

// What `requested` has and `granted` does not cover. `home` may be empty.
SandboxGrants lacking_grants(const SandboxGrants& requested, const SandboxGrants& granted,
                             const std::string& home);

} // namespace bulkhead
