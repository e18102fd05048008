// YAML as a value, read strictly, with the place of every node.
#pragma once

#include <bulkhead/ext/yaml.h>

#include <cstdint>
#include <string_view>
#include <vector>

#include "base/result.hpp"

namespace bulkhead {

// Where a node begins. The tree has the shape of the value: a list has one child for each item,
// and a map two for each member, its key and then its value. A null member is placed at its key.
struct YamlPlace {
  std::uint32_t line = 0;   // from 1
  std::uint32_t column = 0; // from 1, in bytes of UTF-8
  std::vector<YamlPlace> children;
  std::string spelling{}; // of a number or a bool, as it was written
};

struct YamlDocument {
  Value value;
  YamlPlace place;
};

inline constexpr std::size_t yaml_max_bytes = BH_YAML_MAX_SIZE;
inline constexpr std::size_t yaml_max_depth = 64;
inline constexpr std::size_t yaml_max_nodes = 500'000; // with every alias expanded

// Reads one document by the core schema, from UTF-8 or UTF-16, with or without a BOM. An empty one
// is null. A failure reads "<name>:<line>:<column>: <cause>" and quotes none of the input.
Result<YamlDocument> parse_yaml(std::string_view bytes, std::string_view name);

// In the form that ext/yaml.h describes.
Value place_as_value(const YamlPlace& place);

} // namespace bulkhead
