// Where a plugin's code runs, and why. Placer decides it before each load.
#pragma once

#include <cstdint>
#include <string>

namespace bulkhead {

struct Placement {
  enum class Where : std::uint8_t {
    host,
    configured,  // the rest are in a helper: since its entry says so,
    quarantined, // since it crashed an earlier boot,
    moved        // or since it has `isolation: auto`, and has done harm
  };

  Where where = Where::host;

  // With `isolation: auto`, what it did, in words that follow "it". It is set as soon as that is
  // known, while the instance that did it may still run in the host.
  std::string harm{};

  [[nodiscard]] bool is_in_helper() const { return where != Where::host; }
};

} // namespace bulkhead
