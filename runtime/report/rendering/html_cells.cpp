#include "report/rendering/html_cells.hpp"

#include <fmt/format.h>

namespace bulkhead::html {

std::string cell(const std::string& markup, std::string_view kind) {
  return fmt::format(R"(<td class="{}">{}</td>)", kind, markup);
}

std::string count_cell(std::int64_t count) {
  return cell(count != 0 ? std::to_string(count) : "", "number");
}

std::string table(const Headings& headings, std::span<const std::string> rows) {
  std::string markup = R"(<div class="scroll"><table><tr>)";
  for (const std::string& heading : headings) {
    markup += fmt::format("<th>{}</th>", heading);
  }
  markup += "</tr>\n";
  for (const std::string& row : rows) {
    markup += row;
  }
  return rows.empty() ? "" : markup + "</table></div>\n";
}

} // namespace bulkhead::html
