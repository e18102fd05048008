#include "schema/regex/subject.hpp"

#include <optional>

#include "text/unicode.hpp"

namespace bulkhead::schema::regex {
namespace {

bool is_word_byte(char32_t byte) {
  return (byte >= '0' && byte <= '9') || (byte >= 'A' && byte <= 'Z') ||
         (byte >= 'a' && byte <= 'z') || byte == '_';
}

char32_t first_half(char32_t character) {
  return 0xD800 + ((character - 0x10000) >> 10U);
}

char32_t second_half(char32_t character) {
  return 0xDC00 + (character & 0x3FFU);
}

} // namespace

bool Subject::has(Anchor anchor, Position at) const {
  if (anchor == Anchor::start || anchor == Anchor::end) {
    return at == (anchor == Anchor::start ? 0 : size());
  }
  const bool word_before = at != 0 && is_word_byte(byte_at(at - 1));
  const bool word_after = at != size() && is_word_byte(byte_at(at));
  return (word_before != word_after) == (anchor == Anchor::word_boundary);
}

// Gives its length, or 0 if none begins there.
Position Subject::whole_character_at(Position at, char32_t& character) const {
  std::string_view rest = text_.substr(at);
  const std::optional<char32_t> taken = take_character(rest);
  character = taken.value_or(0);
  return taken ? static_cast<Position>(text_.size() - rest.size()) - at : 0;
}

char32_t Subject::take_next(Position& at) const {
  char32_t character = 0;
  if (const Position length = whole_character_at(at, character); length != 0) {
    const bool is_split = length == 4 && !is_unicode_;
    at += is_split ? 2 : length;
    return is_split ? first_half(character) : character;
  }
  if (!is_unicode_ && at >= 2 && whole_character_at(at - 2, character) == 4) {
    at += 2;
    return second_half(character);
  }
  return 0xDC00 + byte_at(at++);
}

char32_t Subject::take_previous(Position& at) const {
  char32_t character = 0;
  for (Position back = 2; back <= 4 && back <= at; ++back) {
    const Position length = whole_character_at(at - back, character);
    if (length == 4 && !is_unicode_ && back != 3) {
      at -= 2;
      return back == 2 ? first_half(character) : second_half(character);
    }
    if (length == back) {
      at -= back;
      return character;
    }
  }
  return 0xDC00 + byte_at(--at);
}

} // namespace bulkhead::schema::regex
