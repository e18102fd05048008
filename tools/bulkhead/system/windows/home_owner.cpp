#include "system/home_owner.hpp"

namespace bulkhead::os {

// An administrator cannot become a user without that user's password. The one repair that changes
// a file in place checks the open handle instead: see permissions.cpp.
struct ActingAsOwner::FormerIdentity {};

ActingAsOwner::ActingAsOwner(const std::string& /*directory*/) {}

ActingAsOwner::~ActingAsOwner() = default;

} // namespace bulkhead::os
