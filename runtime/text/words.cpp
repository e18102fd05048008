#include "text/words.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <numeric>

namespace bulkhead {
namespace {

// Neither the case of a letter nor the choice between `-` and `_` makes another word.
std::string folded(std::string_view word) {
  std::string text(word);
  for (char& letter : text) {
    if (letter == '-') {
      letter = '_';
    } else if (letter >= 'A' && letter <= 'Z') {
      letter = static_cast<char>(letter | 0x20);
    }
  }
  return text;
}

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> two_above(to.size() + 1);
  std::vector<std::size_t> above(to.size() + 1);
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t line = 1; line <= from.size(); ++line) {
    two_above.swap(above);
    above.swap(row);
    row[0] = line;
    for (std::size_t column = 1; column <= to.size(); ++column) {
      const std::size_t replace = above[column - 1] + (from[line - 1] == to[column - 1] ? 0 : 1);
      row[column] = std::min({replace, above[column] + 1, row[column - 1] + 1});
      if (line > 1 && column > 1 && from[line - 1] == to[column - 2] &&
          from[line - 2] == to[column - 1]) {
        row[column] = std::min(row[column], two_above[column - 2] + 1);
      }
    }
  }
  return row.back();
}

} // namespace

std::string join_names(const std::vector<std::string>& names, std::size_t most) {
  std::string text;
  for (std::size_t index = 0; index < std::min(names.size(), most); ++index) {
    text += (index == 0 ? "" : ", ") + names[index];
  }
  return names.size() > most ? fmt::format("{} and {} more", text, names.size() - most) : text;
}

void append_to_first_line(std::string& text, std::string_view addition) {
  text.insert(std::min(text.find('\n'), text.size()), addition);
}

std::optional<std::string_view> nearest_word(std::string_view word,
                                             std::span<const std::string_view> candidates) {
  const std::string typed = folded(word.substr(0, 128));
  std::optional<std::string_view> nearest;
  std::size_t least = SIZE_MAX;
  for (const std::string_view candidate : candidates) {
    const std::string known = folded(candidate);
    std::size_t distance = edit_distance(typed, known);
    // "timeout" is nearer to "start_timeout" than the count of edits says.
    const bool is_part = typed.size() >= 4 && known.find(typed) != std::string::npos;
    const bool is_near = is_part || distance * 3 <= std::max(typed.size(), known.size());
    distance = is_part ? std::min<std::size_t>(distance, 2) : distance;
    if (is_near && distance < least) {
      least = distance;
      nearest = candidate;
    }
  }
  return nearest;
}

std::size_t edits_between(std::string_view one, std::string_view other) {
  return edit_distance(folded(one), folded(other));
}

std::string nearest_hint(std::string_view word, std::span<const std::string_view> candidates,
                         std::string_view phrase) {
  const std::optional<std::string_view> nearest = nearest_word(word, candidates);
  return nearest ? fmt::format("; {} `{}`", phrase, *nearest) : "";
}

} // namespace bulkhead
