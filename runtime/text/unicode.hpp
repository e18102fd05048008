// Characters in and out of text, on utfcpp.
//
// Bulkhead's text is WTF-8: UTF-8 that may also hold lone surrogates. JavaScript strings and
// Windows file names can have those, and must survive a trip through the runtime.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace bulkhead {

inline constexpr char32_t replacement_character = 0xFFFD;

constexpr bool is_surrogate(char32_t character) {
  return character >= 0xD800 && character <= 0xDFFF;
}

// The C0 and C1 controls, and DEL.
constexpr bool is_control(char32_t character) {
  return character < 0x20 || (character >= 0x7F && character <= 0x9F);
}

// Removes the first character of `text`, which is not empty. If that is no WTF-8, it removes one
// byte and gives nothing.
std::optional<char32_t> take_character(std::string_view& text);

void append_character(std::string& text, char32_t character);

// Two surrogates that form a pair are no WTF-8, since JSON and JavaScript could not tell them from
// the one character.
bool is_wtf8(std::string_view text);

// The text with `\xE9` and the like in place of each byte that is no part of WTF-8.
std::string with_stray_bytes_escaped(std::string_view text);

// The longest beginning of `text` that has at most `most_bytes` and does not end inside a
// character.
std::string_view cut_to_bytes(std::string_view text, std::size_t most_bytes);

// A byte that is not WTF-8 becomes U+FFFD.
std::u16string to_utf16(std::string_view text);
std::string from_utf16(std::u16string_view units);

} // namespace bulkhead
