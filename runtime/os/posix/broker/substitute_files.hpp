// Files of the system that a plugin sees in another form than its host, since the real ones say too
// much or would mislead it. The list of users has only its own and root. The resolver's files send
// all names to the broker.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace bulkhead::os::broker {

// The content, or nothing if `path` is none of them. `home` is the plugin's.
std::optional<std::string> substitute_for(std::string_view path, const std::string& home);

} // namespace bulkhead::os::broker
