// Reads a regular expression of JavaScript into a tree.
//
// JSON Schema asks for the flag `u`. But zod writes a RegExp's source without its flags, and many
// an everyday pattern, such as [\w-.], is valid only without `u`. So a pattern that is not valid
// with the flag is read without it, by Annex B of the language's standard.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "base/result.hpp"
#include "schema/regex/character_set.hpp"
#include "schema/regex/subject.hpp"

namespace bulkhead::schema::regex {

inline constexpr std::uint32_t unbounded = UINT32_MAX;

struct Term {
  enum class Kind : std::uint8_t {
    sequence,
    choice,
    character,
    anchor,
    group,
    repeat,
    lookaround,
    backreference
  };

  Kind kind = Kind::sequence;
  Anchor anchor = Anchor::start;
  Direction direction = Direction::forward; // of a lookaround
  bool is_negated = false;                  // likewise
  bool is_greedy = true;
  std::uint32_t index = 0;  // of a character's set, or of a group. For a repeat, its first group
  std::uint32_t groups = 0; // inside a repeat
  std::uint32_t least = 0;
  std::uint32_t most = 0;
  std::vector<Term> parts{};
};

struct Syntax {
  Term root;
  std::vector<CharacterSet> sets;
  std::uint32_t groups = 0; // they are numbered from 0 here
  bool has_backreferences = false;
  bool is_unicode = true;
};

// Fails with BH_ERROR_CORRUPT.
Result<Syntax> parse(std::string_view expression);

} // namespace bulkhead::schema::regex
