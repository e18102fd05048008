#include "schema/pattern.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "schema/regex/automaton.hpp"

namespace bulkhead::schema {
namespace {

// About what it costs to build an automaton and to learn its transitions.
std::size_t steps_worth_backtracking(std::size_t text_size) {
  return std::min<std::size_t>(1024 + 16 * text_size, 16'384);
}

} // namespace

Pattern::Pattern(std::string_view expression, regex::Syntax syntax)
    : expression_(expression), syntax_(std::move(syntax)), backtracker_(syntax_),
      has_automaton_(regex::has_automaton(syntax_)) {}

Result<Pattern> Pattern::compile(std::string_view expression) {
  Result<regex::Syntax> syntax = regex::parse(expression);
  if (!syntax) {
    return syntax.error();
  }
  return Pattern(expression, std::move(*syntax));
}

bool Pattern::is_found_in(std::string_view text, regex::Workspace& workspace,
                          StepBudget& budget) const {
  const regex::Subject subject(text, syntax_.is_unicode);
  const std::size_t allowed =
      has_automaton_ ? steps_worth_backtracking(text.size()) : budget.left();
  std::size_t left = allowed;
  const std::optional<bool> is_found = backtracker_.search(syntax_, subject, workspace, left);
  budget.spend(allowed - left);
  if (is_found) {
    return *is_found;
  }
  if (!has_automaton_) {
    StepBudget::give_up();
  }
  return regex::search_with_automaton(syntax_, subject, workspace.properties, budget);
}

} // namespace bulkhead::schema
