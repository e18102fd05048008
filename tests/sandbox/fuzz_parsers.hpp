#pragma once

#include <string_view>

namespace bulkhead::test {

// Gives the bytes to each parser of what a plugin hands the broker or its host, and says how many
// of them took it. It aborts on a result that is unsound.
int fuzz_broker_parsers(std::string_view bytes);

} // namespace bulkhead::test
