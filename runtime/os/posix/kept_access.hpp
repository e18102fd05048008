// Who may use a file, carried over to the new file that is renamed into its place.
//
// A new file has its maker for an owner, and the default access list of its directory. Copying the
// mode alone is worse than nothing: beside an access list the mode's group bits are the list's
// mask, and would become rights of the group. [any thread]
#pragma once

#include <map>
#include <string>

#include "os/raw_file.hpp"

namespace bulkhead::os {

// The extended attributes that a replacement keeps, by name. Those that vouch for the old content,
// such as capabilities and signatures, are not among them.
using Attributes = std::map<std::string, std::string>;

Result<Attributes> read_attributes(int descriptor, const std::string& path);

// Of a path that starts at `start`, as for openat(2), and does not end in a link.
Result<Attributes> read_attributes_at(int start, const std::string& path);

bool has_access_list(const Attributes& attributes);

// Gives an empty file of mode 0600 the owner, group, attributes and mode of `model`. It fails
// rather than change who has access. Other attributes are kept where the system allows.
Result<> give_access_of(const raw::Facts& model, int descriptor, const std::string& path);

// A sandbox without a broker cannot tell whose mode is to change, and so lets none. There a
// replacement has to be made with the mode that it is to have. [before the process has threads]
void forgo_changes_of_mode();
bool may_change_modes();

} // namespace bulkhead::os
