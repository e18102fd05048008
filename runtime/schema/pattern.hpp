// A schema's regular expression, which means what it does in JavaScript.
//
// No library at hand does that: PCRE2 has another dialect, no lookbehind of varying length, and
// needs memory for each round of a loop, while std::regex cannot be stopped. So regex/ has a parser
// and two matchers. The backtracker gets a few steps first, in which it settles most texts without
// allocating. The automaton takes the rest in linear time.
#pragma once

#include <string>
#include <string_view>

#include "schema/regex/backtracker.hpp"
#include "schema/step_budget.hpp"

namespace bulkhead::schema {

class Pattern {
public:
  // Fails with BH_ERROR_CORRUPT.
  static Result<Pattern> compile(std::string_view expression);

  [[nodiscard]] const std::string& expression() const { return expression_; }

  // Whether it matches anywhere in `text`. Throws when the budget is used up.
  [[nodiscard]] bool is_found_in(std::string_view text, regex::Workspace& workspace,
                                 StepBudget& budget) const;

private:
  Pattern(std::string_view expression, regex::Syntax syntax);

  std::string expression_;
  regex::Syntax syntax_;
  regex::Backtracker backtracker_;
  bool has_automaton_;
};

} // namespace bulkhead::schema
