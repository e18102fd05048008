// What `doctor` checks of the credentials file: who can read it, and whether its entries load.
#pragma once

#include <string>

#include "findings.hpp"

namespace bulkhead::cli {

std::string credentials_path(const bh::Host& host);

// Adds to the "permissions" check, and makes the file private if repairs are wanted.
void check_credentials_exposure(const bh::Host& host, bool allow_exposed, Findings& findings);

// The entry of `plugins` with which the doctor's host reads the file, and changes nothing.
bh::Value credentials_reader(bool allow_exposed);

// `plugin` is that reader's entry in the report. Returns whether the host has read the secrets.
bool check_credentials_entries(const bh::Host& host, bh::PluginView plugin, Findings& findings);

} // namespace bulkhead::cli
