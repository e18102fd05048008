// The report with which a sanitizer ends a process. It says what happened in its first lines and in
// its summary, and then goes on for a page.
#pragma once

#include <string_view>

namespace bulkhead {

inline bool begins_sanitizer_report(std::string_view line) {
  const auto has = [line](std::string_view words) { return line.find(words) != line.npos; };
  return has("Sanitizer: ") && (has("ERROR: ") || has("WARNING: "));
}

inline bool is_sanitizer_summary(std::string_view line) {
  return line.starts_with("SUMMARY: ");
}

} // namespace bulkhead
