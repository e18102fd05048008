#include "session_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>

#include "frame/output.hpp"

namespace bulkhead::cli {
namespace {

constexpr std::size_t widest_padded_directory = 40;

std::string last_active(bh::View row) {
  const double latest =
      std::max(row["created_at"].double_or(-1), row["last_prompt_at"].double_or(-1));
  constexpr double year_10000_ms = 253'402'300'800'000;
  if (latest < 0 || latest >= year_10000_ms) {
    return "-";
  }
  const auto minutes = static_cast<int>(std::fmod(latest / 60'000, 24 * 60));
  const std::chrono::days days(static_cast<std::int64_t>(latest / 86'400'000));
  const std::chrono::year_month_day date{std::chrono::sys_days(days)};
  return fmt::format("{}-{:02}-{:02} {:02}:{:02}", static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()),
                     minutes / 60, minutes % 60);
}

} // namespace

SessionTable::SessionTable(bh::View rows) {
  for (const bh::View row : rows.items()) {
    id_width_ = std::max(id_width_, row["id"].size());
    directory_width_ = std::clamp(row["cwd"].size(), directory_width_, widest_padded_directory);
  }
}

std::string SessionTable::heading() const {
  return fmt::format("{:{}}  {:16}  {:{}}  TITLE\n", "ID", id_width_, "ACTIVE (UTC)", "DIRECTORY",
                     directory_width_);
}

std::string SessionTable::line(bh::View row) const {
  return fmt::format("{:{}}  {:16}  {:{}}  {}{}\n", printable_line(row["id"].string()), id_width_,
                     last_active(row), printable_line(row["cwd"].string_or("-")), directory_width_,
                     row["orphan"].bool_or(false) ? "(orphan) " : "",
                     printable_line(row["title"].string_or("-")));
}

} // namespace bulkhead::cli
