#include "schema/comparison.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>

namespace bulkhead::schema {
namespace {

constexpr std::size_t most_values_without_hashes = 8;
constexpr std::size_t compared_bytes_per_step = 32;

bh_type type_in_json(const bh_value& value) {
  return value.type == BH_DOUBLE  ? bh_type{BH_INTEGER}
         : value.type == BH_BYTES ? bh_type{BH_STRING}
                                  : value.type;
}

std::uint64_t mixed(std::uint64_t hash) {
  hash = (hash ^ hash >> 32U) * 0x9E3779B97F4A7C15U;
  return hash ^ hash >> 29U;
}

std::uint64_t hash_of_value(const bh_value& value, StepBudget& budget) {
  budget.spend(1);
  const View view = value;
  std::uint64_t hash = type_in_json(value);
  if (view.is(BH_DOUBLE) && !fits_an_integer(value.as.real)) {
    hash += std::bit_cast<std::uint64_t>(value.as.real);
  } else if (view.is(BH_DOUBLE) || view.is(BH_INTEGER)) {
    hash += static_cast<std::uint64_t>(view.is(BH_DOUBLE) ? static_cast<std::int64_t>(value.as.real)
                                                          : value.as.integer);
  } else if (type_in_json(value) == BH_STRING) {
    budget.spend(value.size / compared_bytes_per_step);
    hash += std::hash<std::string_view>()(text_of(value));
  }
  for (const bh_value& item : view.items()) {
    hash = mixed(hash) + hash_of_value(item, budget);
  }
  for (const bh_member& member : view.members()) {
    hash += mixed(hash_of_value(member.key, budget) * 31 + hash_of_value(member.value, budget));
  }
  return mixed(hash + (view.bool_or(false) ? 8 : 0));
}

std::vector<bh_member> in_order_of_keys(std::span<const bh_member> members, StepBudget& budget) {
  std::vector<bh_member> sorted(members.begin(), members.end());
  std::ranges::stable_sort(sorted, [&](const bh_member& left, const bh_member& right) {
    budget.spend(1 + left.key.size / compared_bytes_per_step);
    return text_of(left.key) < text_of(right.key);
  });
  return sorted;
}

bool are_same_members(std::span<const bh_member> left, std::span<const bh_member> right,
                      StepBudget& budget) {
  const auto same = [&](const bh_value& one, const bh_value& other) {
    return is_same_value(one, other, budget);
  };
  const auto same_in = [&](bh_value bh_member::*part, const auto& one, const auto& other) {
    return std::ranges::equal(one, other, same, part, part);
  };
  if (same_in(&bh_member::key, left, right)) {
    return same_in(&bh_member::value, left, right);
  }
  const std::vector<bh_member> lefts = in_order_of_keys(left, budget);
  const std::vector<bh_member> rights = in_order_of_keys(right, budget);
  return same_in(&bh_member::key, lefts, rights) && same_in(&bh_member::value, lefts, rights);
}

std::partial_ordering compare_with_double(std::int64_t integer, double real) {
  if (fits_an_integer(real)) {
    return integer <=> static_cast<std::int64_t>(real);
  }
  // A double with a fraction is so small that rounding the integer cannot change the order.
  return is_whole(real) ? 0.0 <=> real : static_cast<double>(integer) <=> real;
}

} // namespace

bool is_whole(double number) {
  return std::isfinite(number) && std::trunc(number) == number;
}

bool fits_an_integer(double number) {
  return is_whole(number) && number >= -0x1p63 && number < 0x1p63;
}

std::partial_ordering compare_numbers(const bh_value& left, const bh_value& right) {
  if (left.type == BH_INTEGER) {
    return right.type == BH_INTEGER ? left.as.integer <=> right.as.integer
                                    : compare_with_double(left.as.integer, right.as.real);
  }
  return right.type == BH_INTEGER ? 0 <=> compare_with_double(right.as.integer, left.as.real)
                                  : left.as.real <=> right.as.real;
}

bool is_multiple(const bh_value& number, const bh_value& divisor) {
  const double real = View(number).double_or(0);
  const double step = View(divisor).double_or(1);
  if (number.type == BH_INTEGER && (divisor.type == BH_INTEGER || fits_an_integer(step))) {
    return number.as.integer % (divisor.type == BH_INTEGER ? divisor.as.integer
                                                           : static_cast<std::int64_t>(step)) ==
           0;
  }
  if (is_whole(step)) {
    return std::fmod(real, step) == 0;
  }
  // A decimal fraction such as 0.01 is not exact as a double.
  const double quotient = real / step;
  return std::abs(quotient - std::round(quotient)) <= std::abs(quotient) * 1e-15;
}

bool is_same_value(const bh_value& left, const bh_value& right, StepBudget& budget) {
  budget.spend(1);
  const bh_type type = type_in_json(left);
  if (type != type_in_json(right) || (type >= BH_STRING && left.size != right.size)) {
    return false;
  }
  switch (type) {
  case BH_BOOL: return View(left).bool_or(false) == View(right).bool_or(false);
  case BH_INTEGER: return std::is_eq(compare_numbers(left, right));
  case BH_STRING:
    budget.spend(left.size / compared_bytes_per_step);
    return text_of(left) == text_of(right);
  case BH_LIST:
    return std::ranges::equal(View(left).items(), View(right).items(),
                              [&](const bh_value& one, const bh_value& other) {
                                return is_same_value(one, other, budget);
                              });
  case BH_MAP: return are_same_members(View(left).members(), View(right).members(), budget);
  case BH_LENT_FILE: return bh_file_or_null(&left) == bh_file_or_null(&right);
  default: return true;
  }
}

ValueSet::ValueSet(std::span<const bh_value> values, StepBudget& budget) : values_(values) {
  if (values.size() <= most_values_without_hashes) {
    return;
  }
  budget.spend(values.size() * std::bit_width(values.size()));
  by_hash_.reserve(values.size());
  for (const bh_value& value : values) {
    by_hash_.emplace_back(hash_of_value(value, budget), &value);
  }
  std::ranges::sort(by_hash_);
}

const bh_value* ValueSet::find(const bh_value& value, StepBudget& budget) const {
  const auto is_it = [&](const bh_value& each) { return is_same_value(each, value, budget); };
  if (by_hash_.empty()) {
    const auto found = std::ranges::find_if(values_, is_it);
    return found != values_.end() ? &*found : nullptr;
  }
  const std::uint64_t hash = hash_of_value(value, budget);
  for (auto each = std::ranges::partition_point(by_hash_,
                                                [&](const auto& one) { return one.first < hash; });
       each != by_hash_.end() && each->first == hash; ++each) {
    if (is_it(*each->second)) {
      return each->second;
    }
  }
  return nullptr;
}

bool ValueSet::has_one_twice(StepBudget& budget) const {
  const bool are_few = by_hash_.empty();
  const auto at = [&](std::size_t index) {
    return are_few ? &values_[index] : by_hash_[index].second;
  };
  for (std::size_t first = 0; first < values_.size(); ++first) {
    for (std::size_t second = first + 1;
         second < values_.size() && (are_few || by_hash_[first].first == by_hash_[second].first);
         ++second) {
      if (is_same_value(*at(first), *at(second), budget)) {
        return true;
      }
    }
  }
  return false;
}

} // namespace bulkhead::schema
