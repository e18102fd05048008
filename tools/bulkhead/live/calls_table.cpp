#include "calls_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "text/headline.hpp"
#include "text/printable.hpp"
#include "text/words.hpp"

namespace bulkhead::cli {

std::string lent_files_text(bh::CallView call) {
  std::vector<std::string> names;
  for (const std::string_view name : call.files()) {
    names.push_back(name.empty() ? "(no name)" : printable_line(name));
  }
  return join_names(names, BH_VALUE_MAX_FILES);
}

std::string calls_table(bh::View reply) {
  if (reply["calls"].items().empty()) {
    return "no call is under way\n";
  }
  using Row = std::array<std::string, 6>;
  std::vector<Row> rows{{"WAITED", "RAN", "CALLER", "PROVIDER", "METHOD", "LENT FILES"}};
  for (const bh::View each : reply["calls"].items()) {
    const bh::CallView call(each);
    rows.push_back({milliseconds_shown(call.waited_ms()),
                    each["state"].string() != "waiting" ? milliseconds_shown(call.ran_ms()) : "-",
                    printable_line(call.caller()), printable_line(each["provider"].string_or("-")),
                    printable_line(fmt::format("{}.{}", call.service(), call.method())),
                    lent_files_text(call)});
  }
  std::array<std::size_t, std::tuple_size_v<Row>> widths{};
  for (const Row& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      widths.at(column) = std::max(widths.at(column), row.at(column).size());
    }
  }
  std::string text;
  for (const Row& row : rows) {
    std::string line =
        fmt::format("{:>{}}  {:>{}}  {:{}}  {:{}}  {:{}}  {}", row[0], widths[0], row[1], widths[1],
                    row[2], widths[2], row[3], widths[3], row[4], widths[4], row[5]);
    text += line.erase(line.find_last_not_of(' ') + 1) + "\n";
  }
  const std::int64_t left_out = reply["left_out"].integer_or(0);
  return left_out == 0 ? text
                       : fmt::format("{}({} newer ones are left out: the oldest {} are listed)\n",
                                     text, left_out, rows.size() - 1);
}

} // namespace bulkhead::cli
