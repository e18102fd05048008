// The report's `usage` of one plugin, or of the host.
#pragma once

#include "supervisor/life/plugin.hpp"

namespace bulkhead {

Value describe_usage(const Compartment& compartment, const std::optional<HelperUsage>& helper);

std::optional<HelperUsage> helper_usage_of(const Plugin& plugin);

// Changes when a reader would notice a difference, and stays the same while the plugin is idle.
std::uint64_t usage_fingerprint(const Compartment& compartment,
                                const std::optional<HelperUsage>& helper);

} // namespace bulkhead
