// Matches in time that is linear in the text, whatever the pattern, by following all ways at once.
//
// The pattern becomes a nondeterministic automaton, and each set of states that the text leads to
// is remembered with its transitions. A lookaround is a pass of its own over the text, in the other
// direction, which notes the positions where it holds. Nothing is kept after the match, so a
// pattern such as a{9999} costs no memory while it is not in use.
#pragma once

#include "schema/regex/syntax.hpp"
#include "schema/step_budget.hpp"

namespace bulkhead::schema::regex {

// False with a backreference, more than 24 lookarounds, or counted repeats that would make more
// than 50,000 states.
bool has_automaton(const Syntax& syntax);

// Throws when the budget is used up.
bool search_with_automaton(const Syntax& syntax, const Subject& subject,
                           PropertyWorkspace& workspace, StepBudget& budget);

} // namespace bulkhead::schema::regex
