// The characters that one step of a pattern accepts: a literal, `.`, an escape or a class.
#pragma once

#include <bitset>
#include <cstddef>
#include <span>
#include <vector>

#include "schema/regex/unicode_property.hpp"

namespace bulkhead::schema::regex {

struct CharacterRange {
  char32_t first;
  char32_t last;
};

class CharacterSet {
public:
  void add(CharacterRange range) { ranges_.push_back(range); }
  void add(UnicodeProperty property);

  // `ranges` are in order. Adds them, or all other characters.
  void add(std::span<const CharacterRange> ranges, bool all_others);

  // Nothing is added after this, and nothing is asked before it.
  void finish(bool is_negated);

  [[nodiscard]] bool contains(char32_t character, PropertyWorkspace& workspace) const {
    return character < ascii_.size() && properties_.empty() ? ascii_[character]
                                                            : search(character, workspace);
  }

  // In steps, of one `contains`.
  [[nodiscard]] std::size_t cost() const { return 1 + 4 * properties_.size(); }

private:
  [[nodiscard]] bool search(char32_t character, PropertyWorkspace& workspace) const;

  std::bitset<128> ascii_;
  std::vector<CharacterRange> ranges_;
  std::vector<UnicodeProperty> properties_;
  bool is_negated_ = false;
};

} // namespace bulkhead::schema::regex
