// simdjson does the parsing. It refuses two things that JSON.stringify writes: lone surrogates, and
// integers beyond 64 bits. A text that has such things is respelled without them, and parsed again.
#include "text/unicode.hpp"
#include "value/json.hpp"

#include <simdjson.h>

#include <algorithm>
#include <charconv>
#include <optional>

namespace bulkhead {
namespace {

// Enough for the largest value with each of its bytes written as \u00XX.
constexpr std::size_t max_json_bytes = std::size_t{6} * BH_VALUE_MAX_SIZE;

std::optional<unsigned> hex_code_unit(std::string_view digits) {
  unsigned unit = 0;
  if (digits.size() < 4 ||
      std::from_chars(digits.data(), digits.data() + 4, unit, 16).ptr != digits.data() + 4) {
    return std::nullopt;
  }
  return unit;
}

std::optional<unsigned> escaped_code_unit(std::string_view text) {
  return text.starts_with("\\u") ? hex_code_unit(text.substr(2)) : std::nullopt;
}

// Copies the escape that begins `text`, and gives its length. A lone surrogate becomes a NUL and
// its four digits. So does NUL itself, which keeps the two apart.
std::size_t respell_escape(std::string_view text, std::string& out) {
  std::size_t length = 2;
  if (const auto unit = escaped_code_unit(text)) {
    const bool paired = (*unit & 0xFC00) == 0xD800 &&
                        (escaped_code_unit(text.substr(6)).value_or(0) & 0xFC00) == 0xDC00;
    if (!paired && (*unit == 0 || is_surrogate(*unit))) {
      out.append("\\u0000").append(text.substr(2, 4));
      return 6;
    }
    length = paired ? 12 : 6;
  }
  out.append(text.substr(0, length));
  return length;
}

struct Respelled {
  std::string json;
  bool rounds_an_integer = false;
};

// Copies the number that begins `text`, and gives its length. A huge integer becomes a double.
std::size_t respell_number(std::string_view text, Respelled& out) {
  const std::string_view number = text.substr(0, text.find_first_not_of("+-.0123456789Ee"));
  const char* const end = number.data() + number.size();
  std::int64_t integer = 0;
  out.json += number;
  if (const auto read = std::from_chars(number.data(), end, integer);
      read.ptr == end && read.ec != std::errc()) {
    out.json += ".0";
    out.rounds_an_integer = out.rounds_an_integer || !is_spelling_of_a_double(number);
  }
  return number.size();
}

Respelled respell(std::string_view json) {
  Respelled respelled;
  std::string& out = respelled.json;
  out.reserve(json.size() + simdjson::SIMDJSON_PADDING);
  bool in_string = false;
  for (std::size_t at = 0; at < json.size();) {
    const char next = json[at];
    if (in_string && next == '\\') {
      at += respell_escape(json.substr(at), out);
    } else if (!in_string && (next == '-' || (next >= '0' && next <= '9'))) {
      at += respell_number(json.substr(at), respelled);
    } else {
      in_string = in_string != (next == '"');
      out += json[at++];
    }
  }
  return respelled;
}

// Undoes respell_escape, in parsed text.
std::string restore_surrogates(std::string_view text) {
  std::string out;
  for (std::size_t mark = text.find('\0'); mark != text.npos; mark = text.find('\0')) {
    out.append(text.substr(0, mark));
    append_character(out, hex_code_unit(text.substr(mark + 1)).value_or(0));
    text.remove_prefix(mark + 5);
  }
  return out.append(text);
}

// Builds a value, and stops early once it has passed a limit.
class JsonConverter {
public:
  explicit JsonConverter(bool respelled) : respelled_(respelled) {}

  [[nodiscard]] bool too_large() const { return size_ > BH_VALUE_MAX_SIZE; }
  [[nodiscard]] bool too_deep() const { return too_deep_; }
  [[nodiscard]] bool has_met_64_bits() const { return has_met_64_bits_; }

  Value convert(simdjson::dom::element element, std::uint32_t depth) {
    using Type = simdjson::dom::element_type;
    size_ += sizeof(bh_value);
    // Only lists and maps count as levels, as in packed.cpp.
    too_deep_ =
        too_deep_ || (depth > BH_VALUE_MAX_DEPTH && (element.is_array() || element.is_object()));
    if (too_deep_ || too_large()) {
      return {};
    }
    switch (element.type()) {
    case Type::ARRAY: return list(element.get_array().value_unsafe(), depth);
    case Type::OBJECT: return map(element.get_object().value_unsafe(), depth);
    case Type::STRING: return text(element.get_string().value_unsafe());
    case Type::INT64: return element.get_int64().value_unsafe();
    case Type::UINT64: has_met_64_bits_ = true; return {};
    case Type::DOUBLE: return element.get_double().value_unsafe();
    case Type::BOOL: return element.get_bool().value_unsafe();
    default: return {};
    }
  }

private:
  Value list(simdjson::dom::array array, std::uint32_t depth) {
    Value result = bh::list();
    for (auto item = array.begin(); item != array.end() && !too_large(); ++item) {
      result.push(convert(*item, depth + 1));
    }
    return result;
  }

  Value map(simdjson::dom::object object, std::uint32_t depth) {
    Value result = bh::map();
    for (auto member = object.begin(); member != object.end() && !too_large(); ++member) {
      size_ += sizeof(bh_value);
      Value value = convert(member.value(), depth + 1);
      result.add(text(member.key()), std::move(value));
    }
    return result;
  }

  // Valid until the next call.
  std::string_view text(std::string_view parsed) {
    if (respelled_) {
      parsed = restored_ = restore_surrogates(parsed);
    }
    size_ += parsed.size();
    return too_large() ? "" : parsed;
  }

  bool respelled_;
  bool too_deep_ = false;
  bool has_met_64_bits_ = false; // an integer that fits only without a sign
  std::size_t size_ = 0;
  std::string restored_;
};

Error json_too_deep() {
  return {BH_ERROR_TOO_LARGE, "the JSON is nested more than 256 deep"};
}

Error json_too_large() {
  return {BH_ERROR_TOO_LARGE, "the JSON is larger than a value's limit of 64 MiB"};
}

Error json_refusal(simdjson::error_code code) {
  const auto invalid = [](std::string_view cause) {
    return Error{BH_ERROR_CORRUPT, "not valid JSON: " + std::string(cause)};
  };
  switch (code) {
  case simdjson::DEPTH_ERROR: return json_too_deep();
  case simdjson::CAPACITY: return json_too_large();
  case simdjson::MEMALLOC: return {BH_ERROR_MEMORY, "out of memory"};
  case simdjson::EMPTY: return invalid("it is empty");
  case simdjson::UTF8_ERROR: return invalid("it is not UTF-8");
  case simdjson::UNCLOSED_STRING: return invalid("a string does not end");
  case simdjson::UNESCAPED_CHARS: return invalid("a string holds a control character");
  case simdjson::STRING_ERROR: return invalid("a string holds a bad escape");
  case simdjson::NUMBER_ERROR: return invalid("a number is malformed or out of range");
  case simdjson::T_ATOM_ERROR:
  case simdjson::F_ATOM_ERROR:
  case simdjson::N_ATOM_ERROR: return invalid("a word is not true, false or null");
  default: return invalid("a bracket, comma, colon, key or value is missing or out of place");
  }
}

// Nothing if the text has to be respelled first.
std::optional<Result<Value>> parse_spelling(std::string_view json, bool is_respelled) {
  simdjson::dom::parser parser;
  simdjson::dom::element root;
  const simdjson::error_code code = parser.parse(json.data(), json.size()).get(root);
  if (!is_respelled && (code == simdjson::STRING_ERROR || code == simdjson::NUMBER_ERROR)) {
    return std::nullopt;
  }
  if (code != simdjson::SUCCESS) {
    return json_refusal(code);
  }
  JsonConverter converter(is_respelled);
  Result<Value> value = converter.convert(root, 1);
  if (converter.too_deep() || converter.too_large()) {
    return converter.too_deep() ? json_too_deep() : json_too_large();
  }
  return converter.has_met_64_bits() ? std::nullopt : std::optional(std::move(value));
}

} // namespace

bool is_spelling_of_a_double(std::string_view integer) {
  integer.remove_prefix(std::min(integer.find_first_not_of("+-0"), integer.size()));
  double real = 0;
  std::from_chars(integer.data(), integer.data() + integer.size(), real);
  char text[32];
  std::string digits(
      text, std::to_chars(text, text + sizeof text, real, std::chars_format::scientific).ptr);
  digits.erase(digits.find('e'));
  std::erase(digits, '.');
  return digits == integer.substr(0, integer.find_last_not_of('0') + 1);
}

Result<Value> parse_json(std::string_view json, LargeIntegers large_integers) {
  if (json.empty()) {
    return json_refusal(simdjson::EMPTY);
  }
  if (json.size() > max_json_bytes) {
    return json_too_large();
  }
  if (std::optional<Result<Value>> value = parse_spelling(json, false)) {
    return std::move(*value);
  }
  const Respelled respelled = respell(json);
  Result<Value> value = parse_spelling(respelled.json, true).value();
  if (value && respelled.rounds_an_integer && large_integers == LargeIntegers::keep_or_refuse) {
    return Error{
        BH_ERROR_TOO_LARGE,
        "the JSON has an integer that does not fit 64 bits with a sign, and would be rounded",
        "write it as a string, or with a fraction if a near number will do"};
  }
  return value;
}

} // namespace bulkhead
