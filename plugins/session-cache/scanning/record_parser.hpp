// Validates the text of a record, and summarises it.
#pragma once

#include <bulkhead/cpp/context.hpp>

#include <memory>

#include "session-cache/memory/reading.hpp"
#include "session-cache/settings.hpp"

namespace bulkhead::sessions {

inline constexpr std::size_t max_record_depth = 200;

// How many readable bytes must follow the text that is given to RecordParser::summarise.
inline constexpr std::size_t record_padding = 64;

// Keeps its buffers from one record to the next. For one thread at a time.
class RecordParser {
public:
  RecordParser(bh::Context context, const Settings& settings);
  ~RecordParser();

  // Gives the validity, time and text, which lasts until the next call. No reason quotes the
  // record.
  Reading summarise(std::string_view padded_json);

  // The same for a text that has no padding yet.
  Reading summarise_unpadded(std::string& json);

  Reading too_large();

  // Frees what a large record made it allocate. The text of the last reading stays.
  void release_buffers();

private:
  template <class Root> Reading summarise_tree(const Root& root);
  Reading summarise_slowly(std::string_view json);
  Reading too_deep();
  Reading refuse(Validity validity, std::string reason);

  struct Simdjson;
  bh::Context context_;
  const Settings& settings_;
  std::unique_ptr<Simdjson> simdjson_;
  std::string text_;
};

} // namespace bulkhead::sessions
