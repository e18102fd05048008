#pragma once

#include <functional>
#include <string>

namespace bulkhead {

// Something that a sandbox has refused.
struct Denial {
  std::string what;   // completes "its sandbox does not let it …"
  std::string key{};  // the key of `sandbox` that would grant it; empty if none would
  std::string item{}; // what to add to that key, if it is a list

  bool operator==(const Denial&) const = default;
};

using ReportDenial = std::function<void(const Denial& denial)>;

} // namespace bulkhead
