#include "schema/regex/syntax.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <utility>

namespace bulkhead::schema::regex {
namespace {

constexpr std::size_t longest_expression = std::size_t{16} * 1024;
constexpr std::size_t deepest_groups = 64;

constexpr CharacterRange digit_ranges[] = {{'0', '9'}};
constexpr CharacterRange word_ranges[] = {{'0', '9'}, {'A', 'Z'}, {'_', '_'}, {'a', 'z'}};
constexpr CharacterRange line_end_ranges[] = {{'\n', '\n'}, {'\r', '\r'}, {0x2028, 0x2029}};
constexpr CharacterRange space_ranges[] = {
    {'\t', '\r'},     {' ', ' '},       {0xA0, 0xA0},     {0x1680, 0x1680}, {0x2000, 0x200A},
    {0x2028, 0x2029}, {0x202F, 0x202F}, {0x205F, 0x205F}, {0x3000, 0x3000}, {0xFEFF, 0xFEFF}};

constexpr char32_t end_of_expression = 0x110000;

bool is_one_of(char32_t character, std::u32string_view those) {
  return those.find(character) != std::u32string_view::npos;
}

bool is_ascii_letter(char32_t character) {
  return (character | 0x20U) >= 'a' && (character | 0x20U) <= 'z';
}

// `base` if it is no digit.
std::uint32_t digit_value(char32_t character, std::uint32_t base) {
  if (character >= '0' && character <= '9') {
    return std::min<std::uint32_t>(character - '0', base);
  }
  return is_ascii_letter(character) ? std::min<std::uint32_t>((character | 0x20U) - 'a' + 10, base)
                                    : base;
}

// Its functions throw. What an escape such as \2 or \k means depends on the groups of the whole
// expression, so those are counted first.
class ExpressionParser {
public:
  ExpressionParser(std::string_view expression, bool is_unicode) {
    syntax_.is_unicode = is_unicode;
    const Subject subject(expression, is_unicode);
    for (Position at = 0; at != subject.size();) {
      text_ += subject.take(at, Direction::forward);
    }
  }

  Syntax run() {
    count_groups();
    syntax_.root = choice(0);
    expect(peek() == end_of_expression, "a `)` closes no group");
    return std::move(syntax_);
  }

private:
  static void expect(bool holds, const char* otherwise) {
    if (!holds) {
      throw bh::Exception(BH_ERROR_CORRUPT, otherwise);
    }
  }

  [[nodiscard]] char32_t peek(std::size_t ahead = 0) const {
    return at_ + ahead < text_.size() ? text_[at_ + ahead] : end_of_expression;
  }

  bool skip(std::u32string_view word) {
    const bool is_there = std::u32string_view(text_).substr(at_).starts_with(word);
    at_ += is_there ? word.size() : 0;
    return is_there;
  }

  // Takes nothing unless there are `least` digits.
  std::optional<std::uint32_t> number(std::uint32_t base, std::size_t least = 1,
                                      std::size_t most = SIZE_MAX) {
    std::uint64_t value = 0;
    std::size_t count = 0;
    for (; count < most && digit_value(peek(count), base) != base; ++count) {
      value = std::min<std::uint64_t>(value * base + digit_value(peek(count), base), unbounded);
    }
    if (count < least) {
      return std::nullopt;
    }
    at_ += count;
    return static_cast<std::uint32_t>(value);
  }

  void count_groups() {
    for (bool is_in_class = false; at_ < text_.size();) {
      const char32_t next = text_[at_++];
      if (next == '\\') {
        ++at_;
      } else if (next == '[' || next == ']') {
        is_in_class = next == '[';
      } else if (next == '(' && !is_in_class && peek() != '?') {
        ++syntax_.groups;
      } else if (next == '(' && !is_in_class && !is_one_of(peek(2), U"=!") && skip(U"?<")) {
        expect(names_.emplace(group_name(), syntax_.groups++).second, "two groups have one name");
      }
    }
    at_ = 0;
  }

  std::u32string group_name() {
    std::u32string name;
    while (!skip(U">")) {
      expect(peek() != end_of_expression, "the name of a group lacks its `>`");
      const char32_t next = skip(U"\\u") ? unicode_escape(true).value_or(0) : text_[at_++];
      expect(next >= 0x80 || is_ascii_letter(next) || is_one_of(next, U"$_") ||
                 (!name.empty() && digit_value(next, 10) != 10),
             "the name of a group is no identifier");
      name += next;
    }
    expect(!name.empty(), "the name of a group is empty");
    return name;
  }

  Term choice(std::size_t depth) {
    expect(depth <= deepest_groups, "its groups are nested more than 64 deep");
    Term all{.kind = Term::Kind::choice};
    do {
      Term& sequence = all.parts.emplace_back();
      while (peek() != end_of_expression && !is_one_of(peek(), U"|)")) {
        sequence.parts.push_back(term(depth));
      }
    } while (skip(U"|"));
    return all.parts.size() == 1 ? std::move(all.parts.front()) : std::move(all);
  }

  Term term(std::size_t depth) {
    constexpr std::pair<std::u32string_view, Anchor> anchors[] = {
        {U"^", Anchor::start},
        {U"$", Anchor::end},
        {U"\\b", Anchor::word_boundary},
        {U"\\B", Anchor::no_word_boundary}};
    for (const auto& [word, anchor] : anchors) {
      if (skip(word)) {
        return {.kind = Term::Kind::anchor, .anchor = anchor};
      }
    }
    const std::uint32_t first_group = next_group_;
    Term once = skip(U"(") ? group(depth) : atom();
    if (once.kind == Term::Kind::lookaround &&
        (syntax_.is_unicode || once.direction == Direction::backward)) {
      return once;
    }
    Term repeat{
        .kind = Term::Kind::repeat, .index = first_group, .groups = next_group_ - first_group};
    if (!quantifier(repeat)) {
      return once;
    }
    repeat.is_greedy = !skip(U"?");
    repeat.parts.push_back(std::move(once));
    return repeat;
  }

  bool quantifier(Term& repeat) {
    if (const char32_t sign = peek(); is_one_of(sign, U"*+?")) {
      ++at_;
      repeat.least = sign == '+' ? 1 : 0;
      repeat.most = sign == '?' ? 1 : unbounded;
      return true;
    }
    const std::size_t begin = at_;
    if (const std::optional<std::uint32_t> least = skip(U"{") ? number(10) : std::nullopt) {
      repeat.least = *least;
      repeat.most = skip(U",") ? number(10).value_or(unbounded) : *least;
      if (skip(U"}")) {
        expect(repeat.least <= repeat.most, "the numbers in `{}` are out of order");
        return true;
      }
    }
    at_ = begin;
    return false;
  }

  Term group(std::size_t depth) {
    Term whole;
    if (skip(U"?=") || skip(U"?!") || skip(U"?<=") || skip(U"?<!")) {
      whole.kind = Term::Kind::lookaround;
      whole.is_negated = text_[at_ - 1] == '!';
      whole.direction = text_[at_ - 2] == '<' ? Direction::backward : Direction::forward;
    } else if (!skip(U"?:")) {
      if (skip(U"?<")) {
        group_name();
      } else {
        expect(peek() != '?', "`(?` must go on with `:`, `=`, `!` or `<`, as in JavaScript");
      }
      whole.kind = Term::Kind::group;
      whole.index = next_group_++;
    }
    whole.parts.push_back(choice(depth + 1));
    expect(skip(U")"), "missing closing parenthesis");
    return whole;
  }

  Term atom() {
    Term unused;
    expect(!quantifier(unused), "there is nothing to repeat");
    if (const std::optional<std::uint32_t> group = backreference()) {
      syntax_.has_backreferences = true;
      return {.kind = Term::Kind::backreference, .index = *group};
    }
    CharacterSet set;
    bool is_negated = false;
    if (skip(U".")) {
      set.add(line_end_ranges, true);
    } else if (skip(U"[")) {
      is_negated = skip(U"^");
      character_class(set);
    } else {
      expect(!syntax_.is_unicode || !is_one_of(peek(), U"{}]"), "a bracket lacks its backslash");
      if (const std::optional<char32_t> only = character(set, false)) {
        set.add({*only, *only});
      }
    }
    set.finish(is_negated);
    syntax_.sets.push_back(std::move(set));
    return {.kind = Term::Kind::character,
            .index = static_cast<std::uint32_t>(syntax_.sets.size() - 1)};
  }

  std::optional<std::uint32_t> backreference() {
    const std::size_t begin = at_;
    if ((syntax_.is_unicode || !names_.empty()) && skip(U"\\k<")) {
      const auto named = names_.find(group_name());
      expect(named != names_.end(), "`\\k` names no group");
      return named->second;
    }
    if (skip(U"\\") && peek() != '0') {
      if (const std::optional<std::uint32_t> group = number(10);
          group && *group <= syntax_.groups) {
        return *group - 1;
      }
    }
    at_ = begin;
    return std::nullopt;
  }

  void character_class(CharacterSet& set) {
    while (!skip(U"]")) {
      const std::optional<char32_t> first = character(set, true);
      if (peek(1) == ']' || !skip(U"-")) {
        add_each(set, {first});
      } else if (const std::optional<char32_t> last = character(set, true); first && last) {
        expect(*first <= *last, "a range of characters is out of order");
        set.add({*first, *last});
      } else {
        expect(!syntax_.is_unicode, "a range begins or ends with a class such as `\\w`");
        add_each(set, {first, U'-', last});
      }
    }
  }

  static void add_each(CharacterSet& set, std::initializer_list<std::optional<char32_t>> some) {
    for (const std::optional<char32_t>& each : some) {
      if (each) {
        set.add({*each, *each});
      }
    }
  }

  // Gives one character, or else adds a class such as \d to `set`.
  std::optional<char32_t> character(CharacterSet& set, bool is_in_class) {
    expect(peek() != end_of_expression, "missing closing bracket");
    if (!skip(U"\\")) {
      return text_[at_++];
    }
    const char32_t letter = peek();
    expect(letter != end_of_expression, "it ends with a backslash");
    if (is_one_of(letter, U"dDsSwW")) {
      ++at_;
      using Ranges = std::span<const CharacterRange>;
      set.add(is_one_of(letter, U"dD")   ? Ranges(digit_ranges)
              : is_one_of(letter, U"sS") ? Ranges(space_ranges)
                                         : Ranges(word_ranges),
              letter < 'a');
      return std::nullopt;
    }
    if (skip(U"p{") || skip(U"P{")) {
      set.add(property(letter == 'P'));
      return std::nullopt;
    }
    return escaped_character(is_in_class);
  }

  // Without `u`, JavaScript takes \p{L} and \u{41} for plain letters, which no author means.
  void expect_unicode() const {
    expect(syntax_.is_unicode, "it has `\\p{` or `\\u{`, and so must be valid with the flag `u`");
  }

  UnicodeProperty property(bool is_negated) {
    expect_unicode();
    std::string name;
    while (peek() < 0x80 && peek() != '}') {
      name += static_cast<char>(text_[at_++]);
    }
    const std::optional<UnicodeProperty> found = UnicodeProperty::find(name, is_negated);
    expect(found && skip(U"}"), "`\\p` names no known property");
    return found.value();
  }

  char32_t escaped_character(bool is_in_class) {
    if (!syntax_.is_unicode && digit_value(peek(), 8) != 8) {
      return number(8, 1, peek() <= '3' ? 3 : 2).value_or(0);
    }
    const char32_t letter = text_[at_++];
    if (const std::size_t index = std::u32string_view(U"btnvfr").find(letter); index < 6) {
      return static_cast<char32_t>('\b' + index);
    }
    if (letter == '0' && digit_value(peek(), 10) == 10) {
      return 0;
    }
    if (letter == 'c') {
      return control_character(is_in_class);
    }
    if (const std::optional<std::uint32_t> code = letter == 'x'   ? number(16, 2, 2)
                                                  : letter == 'u' ? unicode_escape(false)
                                                                  : std::nullopt) {
      return *code;
    }
    expect(syntax_.is_unicode
               ? is_one_of(letter, U"^$\\.*+?()[]{}|/") || (is_in_class && letter == '-')
               : letter != 'k' || names_.empty(),
           "it has an escape that means nothing");
    return letter;
  }

  char32_t control_character(bool is_in_class) {
    if (is_ascii_letter(peek()) ||
        (is_in_class && !syntax_.is_unicode && is_one_of(peek(), U"0123456789_"))) {
      return text_[at_++] % 32;
    }
    expect(!syntax_.is_unicode, "`\\c` must go on with a letter");
    --at_;
    return '\\';
  }

  std::optional<std::uint32_t> unicode_escape(bool is_in_name) {
    if (skip(U"{")) {
      if (!is_in_name) {
        expect_unicode();
      }
      const std::uint32_t code = number(16).value_or(end_of_expression);
      expect(code < end_of_expression && skip(U"}"), "`\\u{` must hold the number of a character");
      return code;
    }
    const std::optional<std::uint32_t> unit = number(16, 4, 4);
    const std::size_t after = at_;
    if (syntax_.is_unicode && unit && (*unit & 0xFC00U) == 0xD800 && skip(U"\\u")) {
      if (const std::uint32_t second = number(16, 4, 4).value_or(0); (second & 0xFC00U) == 0xDC00) {
        return 0x10000 + ((*unit & 0x3FFU) << 10U) + (second & 0x3FFU);
      }
    }
    at_ = after;
    return unit;
  }

  std::u32string text_;
  std::size_t at_ = 0;
  Syntax syntax_;
  std::map<std::u32string, std::uint32_t> names_;
  std::uint32_t next_group_ = 0;
};

Result<Syntax> parse_in_mode(std::string_view expression, bool is_unicode) try {
  return ExpressionParser(expression, is_unicode).run();
} catch (const bh::Exception& refusal) {
  return refusal.error();
}

} // namespace

Result<Syntax> parse(std::string_view expression) {
  if (expression.size() > longest_expression) {
    return Error{BH_ERROR_CORRUPT, "it has more than 16 KiB"};
  }
  Result<Syntax> with_flag = parse_in_mode(expression, true);
  if (with_flag) {
    return with_flag;
  }
  Result<Syntax> without = parse_in_mode(expression, false);
  if (without || without.error().reason == with_flag.error().reason) {
    return without;
  }
  return Error{BH_ERROR_CORRUPT,
               without.error().reason + "; with `u`, " + with_flag.error().reason};
}

} // namespace bulkhead::schema::regex
