// One schema, or a part of one, with its keywords read into fields. compile.cpp makes these, and
// evaluation.cpp judges values by them. They point into their Schema.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "schema/comparison.hpp"
#include "schema/pattern.hpp"

namespace bulkhead::schema {

// A bit for each bh_type.
using Types = std::uint16_t;

constexpr Types type_bit(bh_type type) {
  return static_cast<Types>(1U << type);
}

inline constexpr Types all_types = 0x1FF;

struct Rules;

struct NamedRules {
  std::string_view name;
  const Rules* rules;
};

// A schema with an `$id`, or the root.
struct Resource {
  std::vector<NamedRules> dynamic_anchors;
};

struct CountRange {
  std::size_t least = 0;
  std::size_t most = SIZE_MAX;
};

// A key that `properties` or `required` names.
struct Property {
  std::string_view name;
  const Rules* rules = nullptr; // null if it is only required
  bool is_required = false;
};

// By length first, which mostly spares a look at the letters.
inline bool is_name_before(std::string_view left, std::string_view right) {
  return left.size() != right.size() ? left.size() < right.size() : left < right;
}

struct PatternProperty {
  const Pattern* pattern;
  const Rules* rules;
};

// What must hold if a map has this key: it has other keys too, or fits a schema.
struct Dependency {
  std::string_view key;
  std::span<const bh_value> required;
  const Rules* rules;
};

// A null pointer stands for an absent keyword.
struct Rules {
  Types types = all_types; // none for the schema `false`
  bool has_bounds = false;
  bool has_other_schemas = false; // for the same value: from `reference` on, or `dependencies`
  bool has_unique_items = false;
  View source;
  const Resource* resource = nullptr;

  const bh_value* constant = nullptr;
  const ValueSet* choices = nullptr;

  const bh_value* minimum = nullptr;
  const bh_value* maximum = nullptr;
  const bh_value* exclusive_minimum = nullptr;
  const bh_value* exclusive_maximum = nullptr;
  const bh_value* multiple_of = nullptr;

  CountRange length;
  const Pattern* pattern = nullptr;

  CountRange item_count;
  std::vector<const Rules*> first_items;
  const Rules* other_items = nullptr;
  const Rules* contains = nullptr;
  CountRange contained{1};
  const Rules* unevaluated_items = nullptr;

  CountRange key_count;
  std::vector<Property> properties; // in the order of `is_name_before`
  std::size_t required_count = 0;
  std::vector<PatternProperty> pattern_properties;
  const Rules* other_properties = nullptr;
  const Rules* property_names = nullptr;
  std::vector<Dependency> dependencies;
  const Rules* unevaluated_properties = nullptr;

  const Rules* reference = nullptr;
  NamedRules dynamic_reference{}; // without a name it is a plain reference
  std::vector<const Rules*> all_of;
  std::vector<const Rules*> any_of;
  std::vector<const Rules*> one_of;
  const Rules* negated = nullptr;
  const Rules* condition = nullptr;
  const Rules* if_met = nullptr;
  const Rules* if_not_met = nullptr;
};

} // namespace bulkhead::schema
