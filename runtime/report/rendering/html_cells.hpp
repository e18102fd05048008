// What the page's tables are made of.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace bulkhead::html {

// A table that is no longer than this is shown whole.
inline constexpr std::size_t most_rows_unfolded = 12;

// A browser is slow to lay out more.
inline constexpr std::size_t most_rows = 2000;

using Headings = std::vector<std::string>;

std::string cell(const std::string& markup, std::string_view kind = "");

// A zero is left blank, so that the eye finds the rest.
std::string count_cell(std::int64_t count);

// Nothing if there are no rows.
std::string table(const Headings& headings, std::span<const std::string> rows);

} // namespace bulkhead::html
