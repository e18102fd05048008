// The codes of the runtime's own events. Programs act on them, so no plugin may use one.
#pragma once

#include <string_view>

namespace bulkhead {

bool is_runtime_event(std::string_view code);

// One that only the host's runtime adds, and never that of a helper.
bool is_host_event(std::string_view code);

} // namespace bulkhead
