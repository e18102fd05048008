// Where the bundled plugin `credentials` keeps its file, so that no grant covers it. A manifest
// could say that, but would come too late for the other plugins.
//
// The file is there also while a slip keeps that plugin from running. So any text among its
// settings counts, under a misspelt key too.
#pragma once

#include <set>
#include <string>

#include "config/config.hpp"

namespace bulkhead {

// `settings` is what may be meant as the `config` of `plugin`. Adds paths as they are written.
void add_credentials_files(const PluginSettings& plugin, View settings,
                           std::set<std::string>& files);

std::set<std::string> credentials_files_of(const Config& config);

} // namespace bulkhead
