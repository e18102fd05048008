// The helper's part of a sandbox: it confines itself, and tells the host what was denied.
#pragma once

#include <bulkhead/context.h>

#include "config/sandbox_grants.hpp"
#include "isolation/helper_launch.hpp"

namespace bulkhead::helper {

// Before the process has a warden or a channel. Null if it has failed, which `enter_sandbox`
// reports.
os::Sandbox* prepare_sandbox(const HelperLaunch& launch);

// Before the process has a second thread. If it fails, the host has been told why.
[[nodiscard]] bool enter_sandbox(const HelperLaunch& launch);

// Null unless it has entered one.
os::Sandbox* own_sandbox();

// Once the plugin's libraries are in the process.
void adapt_loaded_code();

// The host has refused a lock operation, which may have been for lack of a grant.
void report_denied_lock(const std::string& path, bool writes);

// The host stops an event or a subscription that has no grant, but does not answer. With these two
// functions in its context, the plugin is told at once.
void guard_topics(bh_context& table);
void set_granted_topics(const SandboxGrants& grants);

} // namespace bulkhead::helper
