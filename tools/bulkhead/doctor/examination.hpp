// What `doctor` looks at in a home, and the repairs that cannot lose anything.
#pragma once

#include <bulkhead/bulkhead.hpp>

#include <vector>

#include "findings.hpp"

namespace bulkhead::cli {

struct Examination {
  std::vector<Finding> findings;

  // Whether the host has read the credentials, and so hides them in what it logs.
  bool secrets_known = false;
};

// Boots `host`, which has the home and no config, with plugins that only read.
Examination examine(const bh::Host& host, bool repair, bool allow_exposed);

} // namespace bulkhead::cli
