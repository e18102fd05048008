// Lists of names in messages, and the name that someone probably meant.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace bulkhead {

// "a, b, c", or "a, b and 7 more" past `most`.
std::string join_names(const std::vector<std::string>& names, std::size_t most = 12);

// A failure's reason may have further lines, such as a traceback or the plugin's own output. What
// is said about the failure goes before those.
void append_to_first_line(std::string& text, std::string_view addition);

// The candidate that `word` is most likely a slip for. Nothing if none is near: that takes at most
// one edit for three letters, or being a part of the candidate.
std::optional<std::string_view> nearest_word(std::string_view word,
                                             std::span<const std::string_view> candidates);

// How many edits turn one word into the other. An edit adds, removes or replaces a letter, or swaps
// two neighbours. Neither the case of a letter nor the choice between `-` and `_` counts.
std::size_t edits_between(std::string_view one, std::string_view other);

// "; the nearest is `x`" to end a sentence with, or nothing if no candidate is near.
std::string nearest_hint(std::string_view word, std::span<const std::string_view> candidates,
                         std::string_view phrase = "the nearest is");

} // namespace bulkhead
