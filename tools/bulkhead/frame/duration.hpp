#pragma once

#include <bulkhead/bulkhead.hpp>

#include "command.hpp"
#include "text/quantities.hpp"

namespace bulkhead::cli {

// An option such as `--timeout 2s`, in milliseconds. A bare number counts seconds.
inline std::uint32_t duration_option(const Arguments& arguments, const std::string& name,
                                     const std::string& otherwise) {
  const std::string text = arguments.get(name, otherwise);
  const bool bare = text.find_first_not_of("0123456789.") == std::string::npos;
  if (const std::optional<std::uint32_t> milliseconds = parse_duration(bare ? text + "s" : text)) {
    return *milliseconds;
  }
  throw bh::Exception(BH_ERROR_ARGUMENT, name + " takes a duration, such as 500ms, 2s or 1m30s");
}

} // namespace bulkhead::cli
