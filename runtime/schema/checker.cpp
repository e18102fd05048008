#include "schema/checker.hpp"

#include <cstdint>
#include <utility>

#include "schema/evaluation.hpp"

namespace bulkhead::schema {
namespace {

std::size_t steps_for(std::size_t value_size) {
  constexpr std::size_t steps_for_any_value = 5'000'000;
  constexpr std::size_t steps_per_byte = 32;
  return steps_for_any_value + steps_per_byte * value_size;
}

} // namespace

std::optional<Mismatch> Checker::find_mismatch(const Schema& schema, View value) {
  const std::size_t steps = steps_for(*measure_with_files(value));
  if (Evaluation(workspace_, steps, WholeDoubles::all).fits(schema.root(), *value.raw())) {
    return std::nullopt;
  }
  return explain(schema, *value.raw(), steps, WholeDoubles::all);
}

std::optional<Mismatch> Checker::admit(const Schema& schema, PackedValue& value) {
  const std::size_t steps = steps_for(value.size());
  Evaluation evaluation(workspace_, steps, WholeDoubles::within_64_bits);
  if (!evaluation.fits(schema.root(), *value.raw())) {
    return explain(schema, *value.raw(), steps, WholeDoubles::within_64_bits);
  }
  if (evaluation.taken_for_integers().empty() ||
      Evaluation(workspace_, steps, WholeDoubles::none).fits(schema.root(), *value.raw())) {
    return std::nullopt;
  }
  for (const bh_value* const taken : evaluation.taken_for_integers()) {
    if (taken->type == BH_DOUBLE) { // it may be listed twice
      *const_cast<bh_value*>(taken) = bh_integer(static_cast<std::int64_t>(taken->as.real));
    }
  }
  return std::nullopt;
}

std::optional<Mismatch> Checker::admit_arguments(const Schema& schema, PackedValue& arguments) {
  if (arguments.raw()->type != BH_NULL || (schema.root().types & type_bit(BH_MAP)) == 0) {
    return admit(schema, arguments);
  }
  Evaluation as_null(workspace_, steps_for(0), WholeDoubles::all);
  if (as_null.fits(schema.root(), *arguments.raw()) && as_null.has_met_a_named_null()) {
    return std::nullopt;
  }
  return find_mismatch(schema, bh_map(nullptr, 0));
}

Mismatch Checker::explain(const Schema& schema, const bh_value& value, std::size_t steps,
                          WholeDoubles whole_doubles) {
  Failure failure;
  try {
    Evaluation(workspace_, 2 * steps, whole_doubles, &failure).fits(schema.root(), value);
  } catch (const bh::Exception&) {
    failure = {.rules = &schema.root()}; // it is wrong all the same
  }
  return in_words(std::move(failure));
}

} // namespace bulkhead::schema
