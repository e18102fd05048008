// Why a value does not fit, as the evaluation finds it. mismatch.cpp puts it into words.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "schema/mismatch.hpp"
#include "schema/rules.hpp"

namespace bulkhead::schema {

enum class Fault : std::uint8_t {
  type,
  constant,
  choices,
  minimum,
  maximum,
  exclusive_minimum,
  exclusive_maximum,
  multiple_of,
  too_short,
  too_long,
  pattern,
  repeated_item,
  too_few_contained,
  too_many_contained,
  too_few_keys,
  too_many_keys,
  unknown_key,
  refused_key,
  repeated_key,
  missing_key,
  missing_companion,
  negated,
  no_alternative,
  several_alternatives
};

struct Failure {
  Fault fault = Fault::no_alternative;
  const Rules* rules = nullptr;
  bh_type found = BH_NULL;
  Types wanted = 0;
  std::string_view key{};       // that is unknown or missing
  std::string_view companion{}; // that must go with `key`
  std::vector<PathStep> path{}; // from the inside out
};

Mismatch in_words(Failure failure);

} // namespace bulkhead::schema
