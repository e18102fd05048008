// Looking at a lock without taking it. Nothing here changes anything. [lifeboat]
#pragma once

#include <string>
#include <vector>

#include "lock/judgement.hpp"

namespace bulkhead::lock {

// The value that `inspect` in ext/lock.h describes.
Result<Value> inspect(const std::string& path, Duration grace);

// The real name comes first, so all who reach a file by whichever link meet at the same lock.
std::vector<std::string> names_to_lock(const std::string& path, const std::string& target);

// The paths of temporary files and stale claims beside `file`. Unless someone else holds its lock,
// they were left by a crash.
Result<std::vector<std::string>> find_leftovers(const std::string& file, Duration grace);

} // namespace bulkhead::lock
