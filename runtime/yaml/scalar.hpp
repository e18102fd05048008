// What a scalar means under YAML 1.2's core schema.
#pragma once

#include <optional>
#include <string_view>

#include "base/result.hpp"

namespace bulkhead::yaml {

// Whether it is an integer that a value cannot hold. As in JSON, one that JavaScript has written
// for a double is that double.
bool is_rounded_integer(std::string_view text, std::string_view tag);

// The value of a scalar with a Node's `tag`. Nothing if the tag is unknown, or does not fit.
std::optional<Value> scalar_value(std::string_view text, std::string_view tag);

} // namespace bulkhead::yaml
