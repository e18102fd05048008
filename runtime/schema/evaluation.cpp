#include "schema/evaluation.hpp"

#include <algorithm>
#include <string>
#include <utility>

#include "text/unicode.hpp"

namespace bulkhead::schema {
namespace {

// Four schemas for each level of the deepest value, as a recursive union needs.
constexpr std::size_t deepest_evaluation = std::size_t{4} * BH_VALUE_MAX_DEPTH;

constexpr std::size_t scanned_bytes_per_step = 8;

bool holds_others(const bh_value& value) {
  return value.type == BH_LIST || value.type == BH_MAP;
}

void mark(Marks* evaluated, std::size_t index) {
  if (evaluated != nullptr) {
    evaluated->add(index);
  }
}

std::size_t count_characters(std::string_view text) {
  std::size_t count = 0;
  for (; !text.empty(); ++count) {
    if (static_cast<unsigned char>(text.front()) < 0x80) {
      text.remove_prefix(1);
    } else {
      take_character(text);
    }
  }
  return count;
}

const Property* find_property(const Rules& rules, std::string_view key) {
  std::span<const Property> left = rules.properties;
  while (!left.empty()) {
    const Property& middle = left[left.size() / 2];
    if (middle.name == key) {
      return &middle;
    }
    left = is_name_before(key, middle.name) ? left.first(left.size() / 2)
                                            : left.subspan(left.size() / 2 + 1);
  }
  return nullptr;
}

// The first in the schema's own order.
std::string_view first_missing_key(const Rules& rules, const Marks& present) {
  for (const bh_value& name : rules.source["required"].items()) {
    const Property* const property = find_property(rules, text_of(name));
    if (!present.has(static_cast<std::size_t>(property - rules.properties.data()))) {
      return text_of(name);
    }
  }
  return {};
}

} // namespace

bool Evaluation::fits(const Rules& rules, const bh_value& value, Marks* evaluated) {
  budget_.spend(1);
  if (!fits_type(rules, value) ||
      ((rules.constant != nullptr || rules.choices != nullptr) && !fits_constants(rules, value))) {
    return false;
  }
  if (value.type == BH_INTEGER || value.type == BH_DOUBLE) {
    if (rules.has_bounds && !fits_bounds(rules, value)) {
      return false;
    }
  } else if ((value.type == BH_STRING || value.type == BH_BYTES) && !fits_text(rules, value)) {
    return false;
  }
  return (!holds_others(value) && !rules.has_other_schemas) ||
         fits_in_depth(rules, value, evaluated);
}

// ---- The value itself ----

inline bool Evaluation::fits_type(const Rules& rules, const bh_value& value) {
  if ((rules.types & type_bit(value.type)) != 0) {
    if (value.type == BH_NULL && rules.types != all_types) {
      has_met_a_named_null_ = true;
    }
    return true;
  }
  return (value.type == BH_DOUBLE && (rules.types & type_bit(BH_INTEGER)) != 0 &&
          take_for_integer(value)) ||
         fail(Fault::type, rules, value);
}

bool Evaluation::take_for_integer(const bh_value& value) {
  if (whole_doubles_ != WholeDoubles::within_64_bits) {
    return whole_doubles_ == WholeDoubles::all && is_whole(value.as.real);
  }
  if (!fits_an_integer(value.as.real)) {
    return false;
  }
  budget_.spend(32); // for the memory
  doubles_.push_back(&value);
  return true;
}

bool Evaluation::fits_constants(const Rules& rules, const bh_value& value) {
  const auto stands_for = [&](const bh_value* same) {
    return same != nullptr &&
           (value.type != BH_DOUBLE || same->type != BH_INTEGER || take_for_integer(value));
  };
  if (rules.constant != nullptr &&
      !(is_same_value(*rules.constant, value, budget_) && stands_for(rules.constant))) {
    return fail(Fault::constant, rules, value);
  }
  if (rules.choices != nullptr && !stands_for(rules.choices->find(value, budget_))) {
    return fail(Fault::choices, rules, value);
  }
  has_met_a_named_null_ = has_met_a_named_null_ || value.type == BH_NULL;
  return true;
}

// NaN is within no bound.
bool Evaluation::fits_bounds(const Rules& rules, const bh_value& number) {
  const auto breaks = [&](const bh_value* bound, bool (*holds)(std::partial_ordering)) {
    return bound != nullptr && !holds(compare_numbers(number, *bound));
  };
  if (breaks(rules.exclusive_minimum, [](std::partial_ordering is) { return std::is_gt(is); })) {
    return fail(Fault::exclusive_minimum, rules, number);
  }
  if (breaks(rules.exclusive_maximum, [](std::partial_ordering is) { return std::is_lt(is); })) {
    return fail(Fault::exclusive_maximum, rules, number);
  }
  if (breaks(rules.minimum, [](std::partial_ordering is) { return std::is_gteq(is); })) {
    return fail(Fault::minimum, rules, number);
  }
  if (breaks(rules.maximum, [](std::partial_ordering is) { return std::is_lteq(is); })) {
    return fail(Fault::maximum, rules, number);
  }
  return rules.multiple_of == nullptr || is_multiple(number, *rules.multiple_of) ||
         fail(Fault::multiple_of, rules, number);
}

bool Evaluation::fits_text(const Rules& rules, const bh_value& text) {
  // A character has one to four bytes, so the size alone mostly settles it.
  if (text.size > rules.length.most || (text.size + std::size_t{3}) / 4 < rules.length.least) {
    budget_.spend(text.size / scanned_bytes_per_step);
    const std::size_t length = count_characters(text_of(text));
    if (length < rules.length.least || length > rules.length.most) {
      return fail(length < rules.length.least ? Fault::too_short : Fault::too_long, rules, text);
    }
  }
  return rules.pattern == nullptr ||
         rules.pattern->is_found_in(text_of(text), workspace_, budget_) ||
         fail(Fault::pattern, rules, text);
}

// ---- Its parts ----

bool Evaluation::fits_in_depth(const Rules& rules, const bh_value& value, Marks* evaluated) {
  if (++depth_ > deepest_evaluation) {
    throw bh::Exception(BH_ERROR_TOO_LARGE, "the schema's references lead too deep");
  }
  if (rules.resource != nullptr) {
    dynamic_scope_.push_back(rules.resource);
  }
  const bool has_unevaluated = (value.type == BH_LIST && rules.unevaluated_items != nullptr) ||
                               (value.type == BH_MAP && rules.unevaluated_properties != nullptr);
  const bool all_fits = has_unevaluated ? fits_with_unevaluated(rules, value, evaluated)
                                        : fits_parts(rules, value, evaluated);
  if (rules.resource != nullptr) {
    dynamic_scope_.pop_back();
  }
  --depth_;
  return all_fits;
}

inline bool Evaluation::fits_parts(const Rules& rules, const bh_value& value, Marks* evaluated) {
  return (value.type != BH_LIST || fits_list(rules, value, evaluated)) &&
         (value.type != BH_MAP || fits_map(rules, value, evaluated)) &&
         (!rules.has_other_schemas || fits_other_schemas(rules, value, evaluated));
}

bool Evaluation::fits_with_unevaluated(const Rules& rules, const bh_value& value,
                                       Marks* evaluated) {
  Marks own;
  if (!fits_parts(rules, value, &own)) {
    return false;
  }
  budget_.spend(value.size);
  for (std::size_t index = 0; index < value.size; ++index) {
    if (!own.has(index) &&
        !(value.type == BH_MAP
              ? fits_unnamed_member(rules, *rules.unevaluated_properties, value.as.members[index])
              : fits(*rules.unevaluated_items, value.as.items[index]) || fail_at(index))) {
      return false;
    }
    mark(evaluated, index);
  }
  return true;
}

bool Evaluation::fits_list(const Rules& rules, const bh_value& list, Marks* evaluated) {
  if (list.size < rules.item_count.least || list.size > rules.item_count.most) {
    return fail(list.size < rules.item_count.least ? Fault::too_short : Fault::too_long, rules,
                list);
  }
  for (std::size_t index = 0; index < list.size; ++index) {
    const Rules* const own =
        index < rules.first_items.size() ? rules.first_items[index] : rules.other_items;
    if (own == nullptr) {
      break;
    }
    if (!fits(*own, list.as.items[index])) {
      return fail_at(index);
    }
    mark(evaluated, index);
  }
  if (rules.has_unique_items && ValueSet(View(list).items(), budget_).has_one_twice(budget_)) {
    return fail(Fault::repeated_item, rules, list);
  }
  return rules.contains == nullptr || fits_contains(rules, list, evaluated);
}

bool Evaluation::fits_contains(const Rules& rules, const bh_value& list, Marks* evaluated) {
  std::size_t count = 0;
  for (std::size_t index = 0; index < list.size; ++index) {
    if (fits(*rules.contains, list.as.items[index])) {
      ++count;
      mark(evaluated, index);
    }
  }
  return count < rules.contained.least
             ? fail(Fault::too_few_contained, rules, list)
             : count <= rules.contained.most || fail(Fault::too_many_contained, rules, list);
}

// Members that hold others come last. The alternatives of a recursive union mostly differ in a
// plain member, and going down each of them first would take exponential time. An unknown key comes
// before a missing one, since it may be that one misspelt.
bool Evaluation::fits_map(const Rules& rules, const bh_value& map, Marks* evaluated) {
  if (map.size < rules.key_count.least || map.size > rules.key_count.most) {
    return fail(map.size < rules.key_count.least ? Fault::too_few_keys : Fault::too_many_keys,
                rules, map);
  }
  const auto member_fits = [&](std::size_t index, const Property* named) {
    bool is_evaluated = false;
    const bool it_fits = fits_member(rules, named, map.as.members[index], is_evaluated);
    mark(is_evaluated ? evaluated : nullptr, index);
    return it_fits;
  };
  const bool refuses_others = rules.other_properties != nullptr &&
                              rules.other_properties->types == 0 &&
                              rules.pattern_properties.empty();
  budget_.spend(map.size + rules.properties.size() / 256);
  Marks present;
  std::size_t required = 0;
  bool has_more = false;
  for (std::size_t index = 0; index < map.size; ++index) {
    const bh_member& member = map.as.members[index];
    budget_.spend(member.key.size / 64);
    const Property* const named = find_property(rules, text_of(member.key));
    if (named != nullptr) {
      // A method that takes the other of the two would get what was never judged as a whole.
      const auto number = static_cast<std::size_t>(named - rules.properties.data());
      if (present.has(number)) {
        return fail(Fault::repeated_key, rules, map) || fail_at(member);
      }
      present.add(number);
      required += named->is_required ? 1 : 0;
    }
    if (holds_others(member.value) && (named != nullptr || !refuses_others)) {
      has_more = true;
    } else if (!member_fits(index, named)) {
      return false;
    }
  }
  if (required != rules.required_count) {
    return failure_ != nullptr &&
           fail(Fault::missing_key, rules, map, first_missing_key(rules, present));
  }
  for (std::size_t index = 0; has_more && index < map.size; ++index) {
    const bh_member& member = map.as.members[index];
    if (holds_others(member.value) &&
        !member_fits(index, find_property(rules, text_of(member.key)))) {
      return false;
    }
  }
  return true;
}

inline bool Evaluation::fits_member(const Rules& rules, const Property* named,
                                    const bh_member& member, bool& is_evaluated) {
  if (rules.property_names != nullptr && !fits(*rules.property_names, member.key)) {
    return fail(Fault::refused_key, rules, member.key) || fail_at(member);
  }
  is_evaluated = named != nullptr && named->rules != nullptr;
  if (is_evaluated && !fits(*named->rules, member.value)) {
    return fail_at(member);
  }
  for (const PatternProperty& each : rules.pattern_properties) {
    if (each.pattern->is_found_in(text_of(member.key), workspace_, budget_)) {
      is_evaluated = true;
      if (!fits(*each.rules, member.value)) {
        return fail_at(member);
      }
    }
  }
  if (is_evaluated || rules.other_properties == nullptr) {
    return true;
  }
  is_evaluated = true;
  return fits_unnamed_member(rules, *rules.other_properties, member);
}

bool Evaluation::fits_unnamed_member(const Rules& holder, const Rules& rules,
                                     const bh_member& member) {
  return (rules.types == 0 ? fail(Fault::unknown_key, holder, member.key, text_of(member.key))
                           : fits(rules, member.value)) ||
         fail_at(member);
}

// ---- Other schemas for the same value ----

bool Evaluation::fits_other_schemas(const Rules& rules, const bh_value& value, Marks* evaluated) {
  if ((rules.reference != nullptr && !fits(*rules.reference, value, evaluated)) ||
      (rules.dynamic_reference.rules != nullptr &&
       !fits(dynamic_target(rules.dynamic_reference), value, evaluated)) ||
      (value.type == BH_MAP && !fits_dependencies(rules, value, evaluated))) {
    return false;
  }
  for (const Rules* const each : rules.all_of) {
    if (!fits(*each, value, evaluated)) {
      return false;
    }
  }
  if (rules.negated != nullptr && fits(*rules.negated, value)) {
    return fail(Fault::negated, rules, value);
  }
  if (rules.condition != nullptr) {
    const Rules* const next =
        fits_on_trial(*rules.condition, value, evaluated) ? rules.if_met : rules.if_not_met;
    if (next != nullptr && !fits(*next, value, evaluated)) {
      return false;
    }
  }
  return (rules.any_of.empty() ||
          fits_alternatives(rules, rules.any_of, false, value, evaluated)) &&
         (rules.one_of.empty() || fits_alternatives(rules, rules.one_of, true, value, evaluated));
}

bool Evaluation::fits_dependencies(const Rules& rules, const bh_value& map, Marks* evaluated) {
  const auto has = [&](std::string_view key) {
    budget_.spend(1 + map.size * (1 + key.size() / 64) / 4);
    return View(map).find(key) != nullptr;
  };
  for (const Dependency& each : rules.dependencies) {
    if (!has(each.key)) {
      continue;
    }
    for (const bh_value& companion : each.required) {
      if (!has(text_of(companion))) {
        return fail(Fault::missing_companion, rules, map, each.key, text_of(companion));
      }
    }
    if (each.rules != nullptr && !fits(*each.rules, map, evaluated)) {
      return false;
    }
  }
  return true;
}

bool Evaluation::fits_alternatives(const Rules& rules, std::span<const Rules* const> alternatives,
                                   bool only_one, const bh_value& value, Marks* evaluated) {
  std::size_t fitting = 0;
  std::vector<Failure> failures;
  for (const Rules* const each : alternatives) {
    if (fits_on_trial(*each, value, evaluated)) {
      ++fitting;
      if (!only_one && evaluated == nullptr) {
        return true;
      }
    } else if (failure_ != nullptr) {
      std::swap(failures.emplace_back(), *failure_);
    }
  }
  return fitting == 0
             ? fail_alternatives(rules, value, failures)
             : fitting == 1 || !only_one || fail(Fault::several_alternatives, rules, value);
}

// What it has dealt with counts only if it fits.
bool Evaluation::fits_on_trial(const Rules& rules, const bh_value& value, Marks* evaluated) {
  if (evaluated == nullptr) {
    return fits(rules, value);
  }
  Marks own;
  if (!fits(rules, value, &own)) {
    return false;
  }
  evaluated->add(own);
  return true;
}

const Rules& Evaluation::dynamic_target(const NamedRules& reference) {
  for (const Resource* const resource : dynamic_scope_) {
    budget_.spend(resource->dynamic_anchors.size() * (1 + reference.name.size() / 64));
    const auto found =
        std::ranges::find(resource->dynamic_anchors, reference.name, &NamedRules::name);
    if (found != resource->dynamic_anchors.end()) {
      return *found->rules;
    }
  }
  return *reference.rules;
}

// ---- Failures ----

bool Evaluation::fail(Fault fault, const Rules& rules, const bh_value& value, std::string_view key,
                      std::string_view companion) {
  if (failure_ != nullptr) {
    budget_.spend(
        fault == Fault::missing_key ? rules.source["required"].size() + rules.source.size() : 1);
    *failure_ = {fault, &rules, value.type, rules.types, key, companion};
  }
  return false;
}

bool Evaluation::fail_at(const bh_member& member) {
  if (failure_ != nullptr) {
    budget_.spend(member.key.size / 16);
    failure_->path.emplace_back(std::string(text_of(member.key)));
  }
  return false;
}

bool Evaluation::fail_at(std::size_t index) {
  if (failure_ != nullptr) {
    failure_->path.emplace_back(index);
  }
  return false;
}

// If just one alternative is for a value of this type, or with this tag, that one was meant. It
// does not matter which was if they all fail for the same reason.
bool Evaluation::fail_alternatives(const Rules& rules, const bh_value& value,
                                   std::vector<Failure>& failures) {
  if (failure_ == nullptr) {
    return false;
  }
  Types wanted = 0;
  std::erase_if(failures, [&](const Failure& each) {
    const bool is_for_another_type = each.fault == Fault::type && each.path.empty();
    wanted |= is_for_another_type ? each.wanted : Types{0};
    return is_for_another_type;
  });
  if (failures.empty()) {
    fail(Fault::type, rules, value);
    failure_->wanted = wanted;
    return false;
  }
  if (failures.size() > 1) {
    std::erase_if(failures, [](const Failure& each) {
      return each.path.size() == 1 &&
             (each.fault == Fault::constant || each.fault == Fault::choices);
    });
  }
  const auto differs = [&](const Failure& each) {
    const Failure& first = failures.front();
    return &each != &first &&
           (each.fault != first.fault || each.rules != first.rules || each.path != first.path);
  };
  if (failures.empty() || std::ranges::any_of(failures, differs)) {
    return fail(Fault::no_alternative, rules, value);
  }
  *failure_ = std::move(failures.front());
  return false;
}

} // namespace bulkhead::schema
