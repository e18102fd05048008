// Checks values against compiled schemas, within a budget of steps that grows with the value.
//
// It keeps the memory that patterns need from one check to the next, so one thread at a time may
// use it. Its functions throw BH_ERROR_TOO_LARGE if a check would take too long.
#pragma once

#include <optional>

#include "schema/mismatch.hpp"
#include "schema/regex/backtracker.hpp"
#include "schema/schema.hpp"
#include "value/packed.hpp"

namespace bulkhead::schema {

enum class WholeDoubles : std::uint8_t;

class Checker {
public:
  // Nothing if the value fits.
  std::optional<Mismatch> find_mismatch(const Schema& schema, View value);

  // The same for a value that a method is about to get. A method reads 2.0 as no integer, so a
  // double that fits only as an integer is made one.
  std::optional<Mismatch> admit(const Schema& schema, PackedValue& value);

  // No arguments count as an empty map, unless the schema allows null in so many words.
  std::optional<Mismatch> admit_arguments(const Schema& schema, PackedValue& arguments);

private:
  Mismatch explain(const Schema& schema, const bh_value& value, std::size_t steps,
                   WholeDoubles whole_doubles);

  regex::Workspace workspace_;
};

} // namespace bulkhead::schema
