#include "schema/regex/unicode_property.hpp"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <algorithm>
#include <new>
#include <string>
#include <utility>

#include "text/unicode.hpp"

namespace bulkhead::schema::regex {
namespace {

// The general categories that PCRE2 knows by another name than JavaScript does.
constexpr std::pair<std::string_view, std::string_view> category_names[] = {
    {"Letter", "L"},
    {"Cased_Letter", "L&"},
    {"LC", "L&"},
    {"Uppercase_Letter", "Lu"},
    {"Lowercase_Letter", "Ll"},
    {"Titlecase_Letter", "Lt"},
    {"Modifier_Letter", "Lm"},
    {"Other_Letter", "Lo"},
    {"Mark", "M"},
    {"Combining_Mark", "M"},
    {"Nonspacing_Mark", "Mn"},
    {"Spacing_Mark", "Mc"},
    {"Enclosing_Mark", "Me"},
    {"Number", "N"},
    {"Decimal_Number", "Nd"},
    {"digit", "Nd"},
    {"Letter_Number", "Nl"},
    {"Other_Number", "No"},
    {"Punctuation", "P"},
    {"punct", "P"},
    {"Connector_Punctuation", "Pc"},
    {"Dash_Punctuation", "Pd"},
    {"Open_Punctuation", "Ps"},
    {"Close_Punctuation", "Pe"},
    {"Initial_Punctuation", "Pi"},
    {"Final_Punctuation", "Pf"},
    {"Other_Punctuation", "Po"},
    {"Symbol", "S"},
    {"Math_Symbol", "Sm"},
    {"Currency_Symbol", "Sc"},
    {"Modifier_Symbol", "Sk"},
    {"Other_Symbol", "So"},
    {"Separator", "Z"},
    {"Space_Separator", "Zs"},
    {"Line_Separator", "Zl"},
    {"Paragraph_Separator", "Zp"},
    {"Other", "C"},
    {"Control", "Cc"},
    {"cntrl", "Cc"},
    {"Format", "Cf"},
    {"Surrogate", "Cs"},
    {"Private_Use", "Co"},
    {"Unassigned", "Cn"},
    {"Assigned", "^Cn"}};

std::string name_in_pcre2(std::string_view name) {
  if (name.starts_with("General_Category=") || name.starts_with("gc=")) {
    name.remove_prefix(name.find('=') + 1);
  }
  for (const auto& [in_javascript, in_pcre2] : category_names) {
    if (name == in_javascript) {
      return std::string(in_pcre2);
    }
  }
  return std::string(name);
}

bool is_property_letter(char letter) {
  return (letter >= 'A' && letter <= 'Z') || (letter >= 'a' && letter <= 'z') ||
         (letter >= '0' && letter <= '9') || letter == '_' || letter == '=';
}

} // namespace

std::optional<UnicodeProperty> UnicodeProperty::find(std::string_view name, bool is_negated) {
  if (!std::ranges::all_of(name, is_property_letter)) {
    return std::nullopt;
  }
  const std::string known = name_in_pcre2(name);
  const std::string expression = "\\p{" + known + "}";
  int failure = 0;
  PCRE2_SIZE offset = 0;
  pcre2_code* const code =
      pcre2_compile(reinterpret_cast<PCRE2_SPTR>(expression.data()), expression.size(),
                    PCRE2_UTF | PCRE2_ANCHORED, &failure, &offset, nullptr);
  if (code == nullptr) {
    return std::nullopt;
  }
  UnicodeProperty property;
  property.code_ = std::shared_ptr<pcre2_code>(code, pcre2_code_free);
  property.has_surrogates_ = known == "Any" || known == "^Cn" || known == "C" || known == "Cs";
  property.is_negated_ = is_negated;
  return property;
}

bool UnicodeProperty::contains(char32_t character, PropertyWorkspace& workspace) const {
  if (is_surrogate(character)) {
    return has_surrogates_ != is_negated_;
  }
  if (!workspace) {
    workspace = std::shared_ptr<pcre2_match_data>(pcre2_match_data_create(1, nullptr),
                                                  pcre2_match_data_free);
  }
  std::string text;
  append_character(text, character);
  const int result = pcre2_match(static_cast<const pcre2_code*>(code_.get()),
                                 reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(), 0, 0,
                                 static_cast<pcre2_match_data*>(workspace.get()), nullptr);
  if (result < 0 && result != PCRE2_ERROR_NOMATCH) {
    throw std::bad_alloc(); // one valid character leaves it no other way to fail
  }
  return (result >= 0) != is_negated_;
}

} // namespace bulkhead::schema::regex
