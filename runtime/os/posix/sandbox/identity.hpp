// Takes root's powers from a sandboxed helper, and the capabilities of any other user.
#pragma once

#include <string>

#include "base/result.hpp"

namespace bulkhead::os {

// Root has made the files in another user's home for that user, and without its powers could not
// use them. So it becomes that user. `home` may be empty. [while the process has one thread]
void become_owner_of(const std::string& home);

// With `keeps_low_ports` it can still listen at a port below 1024, if it could before.
Result<void> drop_capabilities(bool keeps_low_ports);

} // namespace bulkhead::os
