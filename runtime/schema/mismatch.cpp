#include "schema/mismatch.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "schema/failure.hpp"
#include "text/printable.hpp"
#include "text/unicode.hpp"
#include "text/words.hpp"
#include "value/json.hpp"

namespace bulkhead::schema {
namespace {

// So that the complaint after it still fits an error's reason.
constexpr std::size_t longest_place = 500;

std::string shown_briefly(std::string_view text, std::size_t most_bytes) {
  return printable_line(cut_to_bytes(text, most_bytes)) + (text.size() > most_bytes ? "..." : "");
}

std::string shown_as_json(View wanted) {
  return shown_briefly(write_json(wanted), 200);
}

// In the words that the errors of a config use.
std::string types_in_words(Types types) {
  constexpr std::pair<bh_type, std::string_view> words[] = {
      {BH_NULL, "null"},       {BH_BOOL, "`true` or `false`"}, {BH_INTEGER, "a whole number"},
      {BH_DOUBLE, "a number"}, {BH_STRING, "a string"},        {BH_LIST, "a list"},
      {BH_MAP, "a map"},       {BH_LENT_FILE, "a lent file"}};
  std::string text;
  for (const auto& [type, word] : words) {
    const bool goes_without_saying = type == BH_INTEGER && (types & type_bit(BH_DOUBLE)) != 0;
    if ((types & type_bit(type)) != 0 && !goes_without_saying) {
      text.append(text.empty() ? "" : " or ").append(word);
    }
  }
  return text;
}

std::string_view type_in_words(bh_type type) {
  constexpr std::array names{"null",  "a boolean", "a whole number", "a number",   "a string",
                             "bytes", "a list",    "a map",          "a lent file"};
  return names.at(type);
}

Mismatch of_unknown_key(const Rules& rules, std::string_view key) {
  std::vector<std::string> shown;
  for (const bh_member& known : rules.source["properties"].members()) {
    shown.push_back(shown_briefly(text_of(known.key), 80));
  }
  if (shown.empty()) {
    return {{}, "is not an allowed key", "remove it, or rename it"};
  }
  const std::vector<std::string_view> known(shown.begin(), shown.end());
  return {{},
          "is an unknown key" + nearest_hint(key.substr(0, 80), known, "the nearest valid key is"),
          "use one of " + join_names(shown, 20)};
}

Mismatch without_place(const Failure& failure) {
  const Rules& rules = *failure.rules;
  const auto say = [](const char* complaint, const auto&... parts) {
    return Mismatch{{}, fmt::format(fmt::runtime(complaint), parts...), {}};
  };
  const CountRange length = failure.found == BH_LIST ? rules.item_count : rules.length;
  const std::string key = shown_briefly(failure.key, 80);
  const std::string companion = shown_briefly(failure.companion, 80);
  switch (failure.fault) {
  case Fault::type:
    return failure.wanted == 0 ? Mismatch{{}, "is not allowed", "remove it"}
                               : say("must be {}, and is {}", types_in_words(failure.wanted),
                                     type_in_words(failure.found));
  case Fault::constant: return say("must be {}", shown_as_json(rules.constant));
  case Fault::choices: return say("must be one of {}", shown_as_json(rules.source["enum"]));
  case Fault::minimum: return say("must be at least {}", shown_as_json(rules.minimum));
  case Fault::maximum: return say("must be at most {}", shown_as_json(rules.maximum));
  case Fault::exclusive_minimum:
    return say("must be more than {}", shown_as_json(rules.exclusive_minimum));
  case Fault::exclusive_maximum:
    return say("must be less than {}", shown_as_json(rules.exclusive_maximum));
  case Fault::multiple_of: return say("must be a multiple of {}", shown_as_json(rules.multiple_of));
  case Fault::too_short: return say("must have a length of at least {}", length.least);
  case Fault::too_long: return say("must have a length of at most {}", length.most);
  case Fault::pattern:
    return say("must match the pattern {}", shown_briefly(rules.pattern->expression(), 200));
  case Fault::repeated_item: return say("must not have the same item twice");
  case Fault::too_few_contained:
    return say("has too few items that fit {}: the least is {}",
               shown_as_json(rules.contains->source), rules.contained.least);
  case Fault::too_many_contained:
    return say("has too many items that fit {}: the most is {}",
               shown_as_json(rules.contains->source), rules.contained.most);
  case Fault::too_few_keys: return say("has too few keys: the least is {}", rules.key_count.least);
  case Fault::too_many_keys: return say("has too many keys: the most is {}", rules.key_count.most);
  case Fault::unknown_key: return of_unknown_key(rules, failure.key);
  case Fault::refused_key: return {{}, "is not an allowed key", "remove it, or rename it"};
  case Fault::repeated_key: return {{}, "is given twice", "remove one of them"};
  case Fault::missing_key:
    return {{}, fmt::format("has no `{}`", key), fmt::format("add the key `{}`", key)};
  case Fault::missing_companion:
    return {{},
            fmt::format("has `{}`, but no `{}`", key, companion),
            fmt::format("add the key `{}`", companion)};
  case Fault::negated: return say("must not fit {}", shown_as_json(rules.negated->source));
  case Fault::several_alternatives: return say("has more than one of the forms in `oneOf`");
  case Fault::no_alternative: break;
  }
  return say("has none of the forms that its schema allows");
}

} // namespace

Mismatch in_words(Failure failure) {
  Mismatch mismatch = without_place(failure);
  mismatch.path = std::move(failure.path);
  std::ranges::reverse(mismatch.path);
  return mismatch;
}

std::string Mismatch::sentence(std::string_view name) const {
  std::string place(name);
  for (const PathStep& step : path) {
    if (const auto* const key = std::get_if<std::string>(&step)) {
      place.append(place.empty() ? "" : ".").append(shown_briefly(*key, 80));
    } else {
      place += fmt::format("[{}]", std::get<std::size_t>(step));
    }
  }
  return fmt::format("{} {}", place.empty() ? "the value" : shown_briefly(place, longest_place),
                     complaint);
}

} // namespace bulkhead::schema
