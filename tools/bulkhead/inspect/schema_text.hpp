// A schema in a few lines for a person. It shows the common keywords; `--json` has them all.
#pragma once

#include <bulkhead/cpp/value.hpp>

#include <string>

namespace bulkhead::cli {

// What a `$ref` of `schema` leads to, or `schema` itself if it has none.
bh::View referred_schema(bh::View schema, bh::View root);

// Such as "integer, 0 to 65535".
std::string schema_phrase(bh::View schema, bh::View root);

// A line for each key that the schema names, and for the keys of those, after `indent` spaces.
std::string schema_key_lines(bh::View root, std::size_t indent);

} // namespace bulkhead::cli
