#include "yaml/scalar.hpp"

#include <charconv>
#include <limits>

#include "value/json.hpp"

namespace bulkhead::yaml {
namespace {

constexpr std::string_view decimal_digits = "0123456789";

bool made_of(std::string_view text, std::string_view characters) {
  return !text.empty() && text.find_first_not_of(characters) == std::string_view::npos;
}

std::string_view without_sign(std::string_view text) {
  return text.substr(text.starts_with('-') || text.starts_with('+') ? 1 : 0);
}

// An integer too large for 64 bits becomes a double, for `!!float`.
Value integer_value(std::string_view text, int base) {
  text.remove_prefix(text.starts_with('+') ? 1 : 0);
  std::int64_t integer = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), integer, base).ec == std::errc()) {
    return integer;
  }
  double real = 0;
  for (const char digit : text) {
    real = real * base + (digit <= '9' ? digit - '0' : (digit | 0x20) - 'a' + 10);
  }
  return real;
}

std::optional<Value> decimal_value(std::string_view text) {
  const std::string_view magnitude = without_sign(text);
  const double sign = text.starts_with('-') ? -1 : 1;
  constexpr double infinity = std::numeric_limits<double>::infinity();
  if (magnitude == ".inf" || magnitude == ".Inf" || magnitude == ".INF") {
    return sign * infinity;
  }
  if (!made_of(magnitude, "0123456789.eE+-") || magnitude.starts_with('-')) {
    return std::nullopt;
  }
  const char* end = text.data() + text.size();
  std::int64_t integer = 0;
  const char* start = text.data() + (text.starts_with('+') ? 1 : 0);
  if (made_of(magnitude, decimal_digits) &&
      std::from_chars(start, end, integer).ec == std::errc()) {
    return integer;
  }
  double real = 0;
  const auto [stop, problem] = std::from_chars(magnitude.data(), end, real);
  if (stop != end || problem == std::errc::invalid_argument) {
    return std::nullopt;
  }
  if (problem == std::errc::result_out_of_range) {
    real = magnitude.find('-') == std::string_view::npos ? infinity : 0;
  }
  return sign * real;
}

Value plain_value(std::string_view text) {
  if (text.empty() || text == "~" || text == "null" || text == "Null" || text == "NULL") {
    return nullptr;
  }
  if (text == "true" || text == "True" || text == "TRUE") {
    return true;
  }
  if (text == "false" || text == "False" || text == "FALSE") {
    return false;
  }
  if (text == ".nan" || text == ".NaN" || text == ".NAN") {
    return std::numeric_limits<double>::quiet_NaN();
  }
  if (text.starts_with("0o") && made_of(text.substr(2), "01234567")) {
    return integer_value(text.substr(2), 8);
  }
  if (text.starts_with("0x") && made_of(text.substr(2), "0123456789abcdefABCDEF")) {
    return integer_value(text.substr(2), 16);
  }
  std::optional<Value> number = decimal_value(text);
  return number ? std::move(*number) : Value(text);
}

} // namespace

bool is_rounded_integer(std::string_view text, std::string_view tag) {
  if ((tag != "?" && tag != "tag:yaml.org,2002:int") || !plain_value(text).is(BH_DOUBLE)) {
    return false;
  }
  return text.starts_with("0o") || text.starts_with("0x") ||
         (made_of(without_sign(text), decimal_digits) && !is_spelling_of_a_double(text));
}

std::optional<Value> scalar_value(std::string_view text, std::string_view tag) {
  if (tag == "!" || tag == "tag:yaml.org,2002:str") {
    return Value(text);
  }
  Value value = plain_value(text);
  if (tag == "tag:yaml.org,2002:float" && (value.is(BH_INTEGER) || value.is(BH_DOUBLE))) {
    return Value(value.double_or(0));
  }
  if (tag == "?" || (tag == "tag:yaml.org,2002:int" && value.is(BH_INTEGER)) ||
      (tag == "tag:yaml.org,2002:bool" && value.is(BH_BOOL)) ||
      (tag == "tag:yaml.org,2002:null" && value.is_null())) {
    return value;
  }
  return std::nullopt;
}

} // namespace bulkhead::yaml
