#include "grant_text.hpp"

#include <fmt/format.h>

#include "text/printable.hpp"

namespace bulkhead::cli {

std::string grant_text(bh::View grant) {
  if (grant.is(BH_INTEGER) || grant.is(BH_STRING)) {
    return grant.is(BH_INTEGER) ? std::to_string(grant.integer_or(0))
                                : printable_line(grant.string());
  }
  std::string text = grant.bool_or(false) ? "yes" : "";
  for (const bh::View item : grant.items()) {
    text.append(text.empty() ? "" : ", ").append(grant_text(item));
  }
  return text;
}

std::string grant_lines(bh::View grants) {
  std::string lines;
  for (const auto& [key, grant] : grants.members()) {
    const std::string text = grant_text(grant);
    if (!text.empty() && bh::View(key).string() != "best_effort") {
      lines += fmt::format("  {:8}  {}\n", printable_line(bh::View(key).string()), text);
    }
  }
  return lines;
}

} // namespace bulkhead::cli
