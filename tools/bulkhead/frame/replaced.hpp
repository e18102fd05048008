#pragma once

#include <string>
#include <string_view>

namespace bulkhead::cli {

// The text with `to` in place of each `from`, which is not empty.
inline std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (std::size_t at = text.find(from); at != text.npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

} // namespace bulkhead::cli
