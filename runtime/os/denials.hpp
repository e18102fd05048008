// Tells a sandboxed helper what the system has refused to an extension, so that the report can name
// the grant that is missing. In any other process nobody listens.
#pragma once

#include <string>
#include <string_view>

#include "sandbox/file_policy.hpp"

namespace bulkhead::os {

// `subject` is a path, or a port as Port::text gives it.
// [any thread that has the process's descriptor table]
using DenialObserver = void (*)(PathAccess access, const std::string& subject);

// Before the process has a second thread.
void observe_denials(DenialObserver observer);

// Call it after any failure: it looks at errno, and leaves that as it is. A relative path starts at
// the open `directory`, unless that is negative.
void note_denial(PathAccess access, std::string_view subject, int directory = -1);

} // namespace bulkhead::os
