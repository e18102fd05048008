// Where a value does not fit its schema, in words. No text here quotes the value, which may be a
// secret. It does name keys.
#pragma once

#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace bulkhead::schema {

// A key of a map, or an index of a list.
using PathStep = std::variant<std::string, std::size_t>;

struct Mismatch {
  std::vector<PathStep> path;
  std::string complaint; // such as "must be at most 65535"
  std::string fix;       // may be empty

  // "config.ports[1] must be at most 65535", where `name` is "config".
  [[nodiscard]] std::string sentence(std::string_view name) const;
};

} // namespace bulkhead::schema
