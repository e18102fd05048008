#include "problems.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "frame/replaced.hpp"
#include "text/printable.hpp"

namespace bulkhead::cli {
namespace {

constexpr std::size_t most_problems_shown = 10;

} // namespace

std::string fix_line(std::string_view indent, std::string_view fix) {
  return fix.empty() ? "" : fmt::format("{}fix: {}\n", indent, printable_line(fix));
}

std::string problems_text(bh::View problems) {
  std::string text;
  const std::size_t shown = std::min(problems.size(), most_problems_shown);
  for (const bh::View problem : problems.items().first(shown)) {
    text += fmt::format("  {}: {}\n", printable_line(problem["plugin"].string_or("config")),
                        replaced(printable_lines(problem["message"].string()), "\n", "\n    | "));
    text += fix_line("    ", problem["fix"].string());
  }
  if (shown < problems.size()) {
    text += fmt::format("  ({} more are in `bulkhead report`)\n", problems.size() - shown);
  }
  return text;
}

} // namespace bulkhead::cli
