// A folder's sandbox and limits belong to the libraries in it, and not to the entries that it makes
// for them. So they hold for whatever entry runs one: by a `use` of its own, through a link, or
// from another folder.
#pragma once

#include "config/config.hpp"

namespace bulkhead {

// Whether the path of a folder that is missing may be a typo for another. Both are real paths.
bool may_be_same_folder(const std::string& missing, const std::string& other);

// After the last layer. An entry keeps a restriction of its own, and goes without one that it has
// waived.
void apply_folder_restrictions(Config& config);

} // namespace bulkhead
