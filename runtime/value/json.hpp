// The mapping between values and JSON that host.h describes.
#pragma once

#include <string>
#include <string_view>

#include "base/result.hpp"

namespace bulkhead {

// What becomes of an integer that does not fit 64 bits with a sign.
enum class LargeIntegers {
  // It is refused, unless it is how JavaScript writes a double, and so is written back as the same
  // number.
  keep_or_refuse,
  // It becomes the nearest double, which is as good as a bound in a schema.
  round
};

// Whether a decimal integer is the shortest digits of a double, filled up with zeros.
bool is_spelling_of_a_double(std::string_view integer);

// Accepts whatever JSON.stringify can write, within the limits of a value. A failure is
// BH_ERROR_CORRUPT or BH_ERROR_TOO_LARGE, and quotes none of the input.
Result<Value> parse_json(std::string_view json,
                         LargeIntegers large_integers = LargeIntegers::keep_or_refuse);

// `value` must be well formed. Stray bytes are escaped, so check data with stray_bytes.hpp first.
std::string write_json(View value, bool indent = false);

} // namespace bulkhead
