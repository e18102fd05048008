#include "text/quantities.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <cmath>
#include <span>

namespace bulkhead {
namespace {

struct Unit {
  double scale;
  std::array<std::string_view, 5> spellings; // in lower case
};

constexpr std::array duration_units{
    Unit{1, {"ms", "msec", "millisecond", "milliseconds"}},
    Unit{1e3, {"s", "sec", "secs", "second", "seconds"}},
    Unit{6e4, {"m", "min", "mins", "minute", "minutes"}},
    Unit{3.6e6, {"h", "hr", "hrs", "hour", "hours"}},
    Unit{8.64e7, {"d", "day", "days"}},
};

constexpr std::array size_units{
    Unit{1, {"b", "bytes"}},
    Unit{0x1p10, {"k", "kb", "ki", "kib"}},
    Unit{0x1p20, {"m", "mb", "mi", "mib"}},
    Unit{0x1p30, {"g", "gb", "gi", "gib"}},
    Unit{0x1p40, {"t", "tb", "ti", "tib"}},
};

void skip_spaces(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
}

// Removes a number and its unit from `text`, and gives their product.
std::optional<double> take_quantity(std::string_view& text, std::span<const Unit> units) {
  double number = 0;
  const auto [rest, failure] =
      std::from_chars(text.data(), text.data() + text.size(), number, std::chars_format::fixed);
  if (failure != std::errc() || !(number >= 0)) {
    return std::nullopt;
  }
  text.remove_prefix(rest - text.data());
  skip_spaces(text);
  std::string name;
  for (; !text.empty() && (text[0] | 0x20) >= 'a' && (text[0] | 0x20) <= 'z';
       text.remove_prefix(1)) {
    name += static_cast<char>(text[0] | 0x20);
  }
  skip_spaces(text);
  for (const Unit& unit : units) {
    if (!name.empty() && std::ranges::count(unit.spellings, name) != 0) {
      return number * unit.scale;
    }
  }
  return std::nullopt;
}

} // namespace

std::optional<std::uint32_t> parse_duration(std::string_view text) {
  double milliseconds = 0;
  do {
    const std::optional<double> part = take_quantity(text, duration_units);
    if (!part) {
      return std::nullopt;
    }
    milliseconds += *part;
  } while (!text.empty());
  // The largest number is BH_FOREVER.
  if (milliseconds >= UINT32_MAX - 1) {
    return std::nullopt;
  }
  return static_cast<std::uint32_t>(std::llround(milliseconds));
}

std::optional<std::uint64_t> parse_size(std::string_view text) {
  const std::optional<double> bytes = take_quantity(text, size_units);
  if (!bytes || !text.empty() || *bytes > 0x1p62) {
    return std::nullopt;
  }
  return static_cast<std::uint64_t>(std::llround(*bytes));
}

std::string duration_text(std::uint32_t milliseconds) {
  return milliseconds < 1000 ? fmt::format("{} ms", milliseconds)
                             : fmt::format("{:g} s", milliseconds / 1000.0);
}

std::string size_text(std::uint64_t bytes) {
  auto amount = static_cast<double>(bytes) / 1024;
  const char* unit = "KiB";
  for (const char* const larger : {"MiB", "GiB"}) {
    if (amount >= 1024) {
      amount /= 1024;
      unit = larger;
    }
  }
  return fmt::format("{:g} {}", std::round(amount * 10) / 10, unit);
}

std::string utc_text(std::int64_t milliseconds) {
  using namespace std::chrono;
  const sys_seconds time{seconds(milliseconds / 1000)};
  const year_month_day date(floor<days>(time));
  const hh_mm_ss clock(time - floor<days>(time));
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}Z", static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()),
                     clock.hours().count(), clock.minutes().count(), clock.seconds().count());
}

std::string utc_now_text() {
  using namespace std::chrono;
  return utc_text(duration_cast<milliseconds>(system_clock::now().time_since_epoch()).count());
}

std::optional<std::int64_t> parse_utc(std::string_view text) {
  using namespace std::chrono;
  if (text.size() != std::string_view("2026-01-02T03:04:05Z").size()) {
    return std::nullopt;
  }
  const auto field = [text](std::size_t at, std::size_t digits) {
    unsigned number = 0;
    std::from_chars(text.data() + at, text.data() + at + digits, number);
    return number;
  };
  const sys_days date = year(static_cast<int>(field(0, 4))) / month(field(5, 2)) / day(field(8, 2));
  const milliseconds time =
      date.time_since_epoch() + hours(field(11, 2)) + minutes(field(14, 2)) + seconds(field(17, 2));
  return utc_text(time.count()) == text ? std::optional<std::int64_t>(time.count()) : std::nullopt;
}

} // namespace bulkhead
