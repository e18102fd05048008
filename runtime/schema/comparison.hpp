// Compares values as JSON Schema does: 1.0 is 1, bytes are a string, and a map has no order.
#pragma once

#include <compare>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "schema/step_budget.hpp"

namespace bulkhead::schema {

// Of a string, a key or bytes.
inline std::string_view text_of(const bh_value& value) {
  return {value.as.string, value.size};
}

[[nodiscard]] bool is_whole(double number);
[[nodiscard]] bool fits_an_integer(double number);

// Exact, also where a double cannot hold the integer. Both are numbers.
[[nodiscard]] std::partial_ordering compare_numbers(const bh_value& left, const bh_value& right);
[[nodiscard]] bool is_multiple(const bh_value& number, const bh_value& divisor);

[[nodiscard]] bool is_same_value(const bh_value& left, const bh_value& right, StepBudget& budget);

// Some values, among which one is found without a look at each. It borrows them.
class ValueSet {
public:
  ValueSet(std::span<const bh_value> values, StepBudget& budget);

  // Null if it has no such value.
  [[nodiscard]] const bh_value* find(const bh_value& value, StepBudget& budget) const;
  [[nodiscard]] bool has_one_twice(StepBudget& budget) const;

private:
  std::span<const bh_value> values_;
  std::vector<std::pair<std::uint64_t, const bh_value*>> by_hash_; // empty if they are few
};

} // namespace bulkhead::schema
