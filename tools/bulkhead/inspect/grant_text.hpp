// A sandbox's grants, for people.
#pragma once

#include <bulkhead/cpp/value.hpp>

#include <string>

namespace bulkhead::cli {

// The value of one key. Empty for a grant that gives nothing.
std::string grant_text(bh::View grant);

// An indented line for each key that grants something.
std::string grant_lines(bh::View grants);

} // namespace bulkhead::cli
