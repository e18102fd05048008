// One walk of a value along its Rules.
//
// Most values fit, so a walk notes nothing about a failure unless it is given a Failure to fill.
// Whoever wants to know why a value does not fit walks it a second time.
#pragma once

#include <span>
#include <vector>

#include "schema/failure.hpp"
#include "schema/marks.hpp"

namespace bulkhead::schema {

// Which doubles count as an integer.
enum class WholeDoubles : std::uint8_t { all, within_64_bits, none };

// Its functions throw BH_ERROR_TOO_LARGE when the steps are used up, or references lead too deep.
class Evaluation {
public:
  Evaluation(regex::Workspace& workspace, std::size_t steps, WholeDoubles whole_doubles,
             Failure* failure = nullptr)
      : workspace_(workspace), budget_(steps), whole_doubles_(whole_doubles), failure_(failure) {}

  // `evaluated`, if it is not null, gets the members or items that the rules have dealt with.
  bool fits(const Rules& rules, const bh_value& value, Marks* evaluated = nullptr);

  // The doubles that were taken for integers.
  [[nodiscard]] std::span<const bh_value* const> taken_for_integers() const { return doubles_; }

  // Whether a `type`, `const` or `enum` has allowed a null in so many words.
  [[nodiscard]] bool has_met_a_named_null() const { return has_met_a_named_null_; }

private:
  bool fits_type(const Rules& rules, const bh_value& value);
  bool fits_constants(const Rules& rules, const bh_value& value);
  bool take_for_integer(const bh_value& value);
  bool fits_bounds(const Rules& rules, const bh_value& number);
  bool fits_text(const Rules& rules, const bh_value& text);
  bool fits_in_depth(const Rules& rules, const bh_value& value, Marks* evaluated);
  bool fits_parts(const Rules& rules, const bh_value& value, Marks* evaluated);
  bool fits_with_unevaluated(const Rules& rules, const bh_value& value, Marks* evaluated);
  bool fits_list(const Rules& rules, const bh_value& list, Marks* evaluated);
  bool fits_contains(const Rules& rules, const bh_value& list, Marks* evaluated);
  bool fits_map(const Rules& rules, const bh_value& map, Marks* evaluated);
  bool fits_member(const Rules& rules, const Property* named, const bh_member& member,
                   bool& is_evaluated);
  bool fits_unnamed_member(const Rules& holder, const Rules& rules, const bh_member& member);
  bool fits_other_schemas(const Rules& rules, const bh_value& value, Marks* evaluated);
  bool fits_dependencies(const Rules& rules, const bh_value& map, Marks* evaluated);
  bool fits_alternatives(const Rules& rules, std::span<const Rules* const> alternatives,
                         bool only_one, const bh_value& value, Marks* evaluated);
  bool fits_on_trial(const Rules& rules, const bh_value& value, Marks* evaluated);
  const Rules& dynamic_target(const NamedRules& reference);

  // Each gives false.
  bool fail(Fault fault, const Rules& rules, const bh_value& value, std::string_view key = {},
            std::string_view companion = {});
  bool fail_at(const bh_member& member);
  bool fail_at(std::size_t index);
  bool fail_alternatives(const Rules& rules, const bh_value& value, std::vector<Failure>& failures);

  regex::Workspace& workspace_;
  StepBudget budget_;
  WholeDoubles whole_doubles_;
  bool has_met_a_named_null_ = false;
  Failure* failure_;
  std::size_t depth_ = 0;
  std::vector<const bh_value*> doubles_;
  std::vector<const Resource*> dynamic_scope_; // the outermost first
};

} // namespace bulkhead::schema
