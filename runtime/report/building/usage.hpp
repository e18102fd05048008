// The report's `usage` of one plugin, or of the host.
#pragma once

#include "report/building/sources.hpp"

namespace bulkhead {

Value describe_usage(const ReportSources& sources, const Compartment& compartment,
                     const std::optional<HelperUsage>& helper);

// What is known of it both while it is under way and afterwards.
Value describe_call(const ReportSources& sources, const CallRecord& call);

// The report's `pool`, which is null for a plugin that is none.
Value describe_pool(const Plugin& plugin);

std::optional<HelperUsage> helper_usage_of(const Plugin& plugin);

// Changes when a reader would notice a difference, and stays the same while the plugin is idle.
std::uint64_t usage_fingerprint(const Compartment& compartment,
                                const std::optional<HelperUsage>& helper);

} // namespace bulkhead
