// Shares a sandbox's rules out among Landlock, seccomp and the broker, and says what none of them
// can hold. Landlock keeps the files. Without a broker it keeps ports, Unix sockets and signals
// too, as far as its version goes.
#pragma once

#include <memory>

#include "os/posix/sandbox/system_call_filter.hpp"
#include "os/posix/sandbox/system_paths.hpp"

namespace bulkhead::os {

// `version` is Landlock's.
AllowedCalls calls_for(const SandboxRules& rules, BrokerReach broker, int version);

// `rules` has the temporary directory among its grants.
std::unique_ptr<landlock::Ruleset> ruleset_for(const SandboxRules& rules, bool has_broker);
void allow_implied(landlock::Ruleset& ruleset, const std::vector<ImpliedPath>& implied);

// `no_broker` is empty, or says why there is none.
SandboxGaps find_gaps(const SandboxRules& rules, const AllowedCalls& calls, int version,
                      const std::string& no_broker);

} // namespace bulkhead::os
