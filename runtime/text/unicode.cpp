#include "text/unicode.hpp"

#include <utf8.h>

#include <iterator>

namespace bulkhead {
namespace {

bool continues_a_character(char byte) {
  return (byte & 0xC0) == 0x80;
}

// All that WTF-8 adds to UTF-8.
bool begins_with_surrogate(std::string_view text) {
  return text.size() >= 3 && text[0] == '\xED' && continues_a_character(text[1]) &&
         continues_a_character(text[2]);
}

// The length of the longest beginning that is WTF-8.
std::size_t wtf8_length(std::string_view text) {
  char32_t before = 0;
  for (std::string_view rest = text; !rest.empty();) {
    if (static_cast<unsigned char>(rest.front()) < 0x80) {
      before = 0;
      rest.remove_prefix(1);
      continue;
    }
    const std::size_t length = text.size() - rest.size();
    const std::optional<char32_t> next = take_character(rest);
    if (!next || (before >> 10U == 0xD800 >> 10U && *next >> 10U == 0xDC00 >> 10U)) {
      return length;
    }
    before = *next;
  }
  return text.size();
}

} // namespace

std::optional<char32_t> take_character(std::string_view& text) {
  const char* next = text.data();
  const std::string_view first = text.substr(0, 4);
  if (static_cast<unsigned char>(*next) >= 0x80 && !begins_with_surrogate(first) &&
      utf8::find_invalid(first.begin(), first.end()) == first.begin()) {
    text.remove_prefix(1);
    return std::nullopt;
  }
  const char32_t character = utf8::unchecked::next(next);
  text.remove_prefix(next - text.data());
  return character;
}

void append_character(std::string& text, char32_t character) {
  utf8::unchecked::append(character, std::back_inserter(text));
}

bool is_wtf8(std::string_view text) {
  return wtf8_length(text) == text.size();
}

std::string with_stray_bytes_escaped(std::string_view text) {
  constexpr std::string_view digits = "0123456789ABCDEF";
  std::string escaped;
  for (std::size_t length = 0; (length = wtf8_length(text)) != text.size();) {
    const auto byte = static_cast<unsigned char>(text[length]);
    escaped.append(text.substr(0, length))
        .append({'\\', 'x', digits[byte / 16], digits[byte % 16]});
    text.remove_prefix(length + 1);
  }
  return escaped.append(text);
}

std::string_view cut_to_bytes(std::string_view text, std::size_t most_bytes) {
  while (most_bytes > 0 && most_bytes < text.size() && continues_a_character(text[most_bytes])) {
    --most_bytes;
  }
  return text.substr(0, most_bytes);
}

std::u16string to_utf16(std::string_view text) {
  std::u16string units;
  units.reserve(text.size());
  while (!text.empty()) {
    const char* const begin = text.data();
    if (take_character(text)) {
      utf8::unchecked::utf8to16(begin, text.data(), std::back_inserter(units));
    } else {
      units += static_cast<char16_t>(replacement_character);
    }
  }
  return units;
}

std::string from_utf16(std::u16string_view units) {
  std::string text;
  text.reserve(units.size());
  while (!units.empty()) {
    const bool is_pair =
        units.size() >= 2 && (units[0] & 0xFC00) == 0xD800 && (units[1] & 0xFC00) == 0xDC00;
    if (is_pair) {
      utf8::unchecked::utf16to8(units.begin(), units.begin() + 2, std::back_inserter(text));
    } else {
      append_character(text, units[0]);
    }
    units.remove_prefix(is_pair ? 2 : 1);
  }
  return text;
}

} // namespace bulkhead
