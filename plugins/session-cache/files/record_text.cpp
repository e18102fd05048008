#include "session-cache/files/record_text.hpp"

namespace bulkhead::sessions {

std::string record_text(const Cache& cache, View record) {
  const Result<Value> indented = cache.context.take([&](bh_value** text, bh_error* error) {
    return cache.context.raw()->value_to_json(record.raw(), BH_JSON_INDENT, text, error);
  });
  const bool fits = indented && indented->size() < cache.settings.max_record_bytes;
  return (fits ? std::string(indented->string()) : cache.context.to_json(record)) + "\n";
}

} // namespace bulkhead::sessions
