// The text that a pattern is matched against, read in place as JavaScript would see it.
//
// A position is an offset in bytes. Without the flag `u`, JavaScript sees a character beyond U+FFFF
// as two surrogates, and the position between them is the middle of its four bytes. A byte that is
// no part of a character reads as a lone surrogate of its own.
#pragma once

#include <cstdint>
#include <string_view>

namespace bulkhead::schema::regex {

using Position = std::uint32_t;

enum class Direction : std::uint8_t { forward, backward };

// What must hold at a position: ^, $, \b and \B.
enum class Anchor : std::uint8_t { start, end, word_boundary, no_word_boundary };

class Subject {
public:
  // `text` has at most the size of a value.
  Subject(std::string_view text, bool is_unicode) : text_(text), is_unicode_(is_unicode) {}

  [[nodiscard]] Position size() const { return static_cast<Position>(text_.size()); }
  [[nodiscard]] Position end(Direction direction) const {
    return direction == Direction::forward ? size() : 0;
  }

  // Moves over one character. `at` is not the end.
  char32_t take(Position& at, Direction direction) const {
    const bool is_forward = direction == Direction::forward;
    if (const char32_t byte = byte_at(is_forward ? at : at - 1); byte < 0x80) {
      at = is_forward ? at + 1 : at - 1;
      return byte;
    }
    return is_forward ? take_next(at) : take_previous(at);
  }

  [[nodiscard]] bool has(Anchor anchor, Position at) const;

private:
  [[nodiscard]] char32_t byte_at(Position at) const {
    return static_cast<unsigned char>(text_[at]);
  }
  char32_t take_next(Position& at) const;
  char32_t take_previous(Position& at) const;
  [[nodiscard]] Position whole_character_at(Position at, char32_t& character) const;

  std::string_view text_;
  bool is_unicode_;
};

} // namespace bulkhead::schema::regex
