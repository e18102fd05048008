#include "text.hpp"

#include <utf8/unchecked.h>

#include <cstdio>

namespace bulkhead::node {
namespace {

// Removes one character, which may be a lone surrogate. If there is none, it removes one byte.
std::optional<char32_t> take_character(std::string_view& text) {
  const std::string_view first = text.substr(0, 4);
  const bool is_surrogate = first.size() >= 3 && first[0] == '\xED' && (first[1] & 0xE0) == 0xA0 &&
                            (first[2] & 0xC0) == 0x80;
  if ((first[0] & 0x80) != 0 && !is_surrogate &&
      utf8::find_invalid(first.begin(), first.end()) == first.begin()) {
    text.remove_prefix(1);
    return std::nullopt;
  }
  const char* next = text.data();
  const char32_t character = utf8::unchecked::next(next);
  text.remove_prefix(next - text.data());
  return character;
}

// Two surrogates that form a pair are no text, since they would become one character.
bool is_text(const bh_value& string) {
  char32_t before = 0;
  for (std::string_view rest(string.as.string, string.size); !rest.empty();) {
    if ((rest.front() & 0x80) == 0) {
      before = 0;
      rest.remove_prefix(1);
      continue;
    }
    const std::optional<char32_t> next = take_character(rest);
    if (!next || (before >> 10U == 0xD800 >> 10U && *next >> 10U == 0xDC00 >> 10U)) {
      return false;
    }
    before = *next;
  }
  return true;
}

bool is_safe_to_print(char32_t code) {
  const auto is_in = [code](char32_t first, char32_t last) {
    return code >= first && code <= last;
  };
  return code == '\t' || !(code < 0x20 || is_in(0x7F, 0x9F) || is_in(0x2028, 0x202E) ||
                           is_in(0x2066, 0x2069) || is_in(0xD800, 0xDFFF));
}

std::string escaped(std::string_view text, bool keeps_lines) {
  std::string clean;
  while (!text.empty()) {
    const char* const begin = text.data();
    const std::optional<char32_t> character = take_character(text);
    if (character == U'\n' && keeps_lines) {
      clean += text.starts_with("  ") ? "\n" : "\n  ";
    } else if (character && is_safe_to_print(*character)) {
      clean.append(begin, text.data());
    } else {
      const unsigned code = character.value_or(static_cast<unsigned char>(*begin));
      char escape[16];
      std::snprintf(escape, sizeof escape, code < 0x100 ? "\\x%02x" : "\\u%04x", code);
      clean += escape;
    }
  }
  return clean;
}

// Such as ".files[2] is a string".
std::optional<std::string> find_stray_bytes(const bh_value& value) {
  if (value.type == BH_STRING && !is_text(value)) {
    return " is a string";
  }
  for (std::uint32_t index = 0; value.type == BH_LIST && index < value.size; ++index) {
    if (const std::optional<std::string> below = find_stray_bytes(value.as.items[index])) {
      return "[" + std::to_string(index) + "]" + *below;
    }
  }
  for (std::uint32_t index = 0; value.type == BH_MAP && index < value.size; ++index) {
    const auto& [key, member] = value.as.members[index];
    if (!is_text(key)) {
      return " has a key";
    }
    if (const std::optional<std::string> below = find_stray_bytes(member)) {
      return "." + printable_name(std::string_view(key.as.string, key.size).substr(0, 64)) + *below;
    }
  }
  return std::nullopt;
}

} // namespace

std::string printable(std::string_view text) {
  return escaped(text, true);
}

std::string printable_name(std::string_view text) {
  return escaped(text, false);
}

std::optional<bh_error> check_all_is_text(const bh_value& value, const char* name) {
  const std::optional<std::string> place = find_stray_bytes(value);
  if (!place) {
    return std::nullopt;
  }
  bh_error error{BH_ERROR_CORRUPT, 0, "", "pass such data as bytes"};
  std::snprintf(error.reason, sizeof error.reason, "%.64s%.800s that is not UTF-8", name,
                place->c_str());
  return error;
}

} // namespace bulkhead::node
