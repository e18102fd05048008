// JSON has no bytes. A schema marks the strings that stand for them with `contentEncoding: base64`.
#pragma once

#include <bulkhead/cpp/value.hpp>

namespace bulkhead::cli {

// The arguments, with bytes in the place of each such string. Throws BH_ERROR_ARGUMENT for one that
// is no base64, unless its schema also takes a plain string.
bh::Value with_base64_decoded(bh::View arguments, bh::View schema);

} // namespace bulkhead::cli
