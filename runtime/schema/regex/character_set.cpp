#include "schema/regex/character_set.hpp"

#include <algorithm>
#include <utility>

namespace bulkhead::schema::regex {

void CharacterSet::add(UnicodeProperty property) {
  properties_.push_back(std::move(property));
}

void CharacterSet::add(std::span<const CharacterRange> ranges, bool all_others) {
  if (!all_others) {
    ranges_.insert(ranges_.end(), ranges.begin(), ranges.end());
    return;
  }
  char32_t next = 0;
  for (const CharacterRange& range : ranges) {
    if (range.first > next) {
      ranges_.push_back({next, range.first - 1});
    }
    next = range.last + 1;
  }
  ranges_.push_back({next, 0x10FFFF});
}

void CharacterSet::finish(bool is_negated) {
  is_negated_ = is_negated;
  std::ranges::sort(ranges_, {}, &CharacterRange::first);
  std::vector<CharacterRange> merged;
  for (const CharacterRange& range : ranges_) {
    if (!merged.empty() && range.first <= merged.back().last) {
      merged.back().last = std::max(merged.back().last, range.last);
    } else {
      merged.push_back(range);
    }
  }
  ranges_ = std::move(merged);
  for (const CharacterRange& range : ranges_) {
    for (char32_t each = range.first; each <= range.last && each < ascii_.size(); ++each) {
      ascii_.set(each);
    }
  }
  if (is_negated) {
    ascii_.flip();
  }
}

bool CharacterSet::search(char32_t character, PropertyWorkspace& workspace) const {
  const auto range = std::ranges::lower_bound(ranges_, character, {}, &CharacterRange::last);
  const auto has_it = [&](const UnicodeProperty& each) {
    return each.contains(character, workspace);
  };
  return ((range != ranges_.end() && range->first <= character) ||
          std::ranges::any_of(properties_, has_it)) != is_negated_;
}

} // namespace bulkhead::schema::regex
