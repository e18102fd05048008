// Makes values that fit a schema, for the calls and the config of `bulkhead check`.
#pragma once

#include <bulkhead/cpp/value.hpp>

#include <vector>

namespace bulkhead::cli {

// The schema's `examples`, if it has any. Otherwise up to two values: with the keys that it
// requires, and with all that it names. Only those that fit are given, so there may be none.
// A file in them is a placeholder, with no descriptor.
std::vector<bh::Value> samples_of(bh::View schema);

} // namespace bulkhead::cli
