// How two configs differ.
#pragma once

#include "config/config.hpp"

namespace bulkhead {

// What a reload does to the entries, such as "added a; restarted b (config, max_jobs)". It names
// keys and no values, which may be secrets.
std::string describe_changes(const Config& before, const Config& after);

// Whether they are the same but for where they were written.
bool are_same_entry(const PluginConfig& one, const PluginConfig& other);

// `present` without what a reload from `before` to `after` has done. What has been changed again
// since stays, but for the entries with these ids.
Config take_back(const Config& before, const Config& after, const Config& present,
                 const std::set<std::string>& in_any_case);

} // namespace bulkhead
