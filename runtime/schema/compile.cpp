// Reads a schema's keywords into Rules, and refuses a keyword whose value is malformed.
#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "schema/references.hpp"
#include "schema/rules.hpp"
#include "schema/schema.hpp"
#include "text/printable.hpp"
#include "value/json.hpp"

namespace bulkhead::schema {
namespace {

constexpr std::size_t deepest_schema = 64;
constexpr std::size_t most_parts_of_a_schema = 100'000;

template <class Field> using Keyword = std::pair<std::string_view, Field Rules::*>;

constexpr Keyword<const bh_value*> bound_keywords[] = {
    {"minimum", &Rules::minimum},
    {"maximum", &Rules::maximum},
    {"exclusiveMinimum", &Rules::exclusive_minimum},
    {"exclusiveMaximum", &Rules::exclusive_maximum},
    {"multipleOf", &Rules::multiple_of}};

// Each after `min` or `max`.
constexpr Keyword<CountRange> count_keywords[] = {{"Length", &Rules::length},
                                                  {"Items", &Rules::item_count},
                                                  {"Contains", &Rules::contained},
                                                  {"Properties", &Rules::key_count}};

constexpr Keyword<const Rules*> schema_keywords[] = {
    {"contains", &Rules::contains},
    {"unevaluatedItems", &Rules::unevaluated_items},
    {"additionalProperties", &Rules::other_properties},
    {"propertyNames", &Rules::property_names},
    {"unevaluatedProperties", &Rules::unevaluated_properties},
    {"not", &Rules::negated},
    {"if", &Rules::condition},
    {"then", &Rules::if_met},
    {"else", &Rules::if_not_met}};

constexpr Keyword<std::vector<const Rules*>> schema_list_keywords[] = {
    {"allOf", &Rules::all_of}, {"anyOf", &Rules::any_of}, {"oneOf", &Rules::one_of}};

constexpr std::pair<std::string_view, Types> json_type_names[] = {
    {"null", type_bit(BH_NULL)},
    {"boolean", type_bit(BH_BOOL)},
    {"integer", type_bit(BH_INTEGER)},
    {"number", type_bit(BH_INTEGER) | type_bit(BH_DOUBLE)},
    {"string", type_bit(BH_STRING) | type_bit(BH_BYTES)},
    {"array", type_bit(BH_LIST)},
    {"object", type_bit(BH_MAP)},
    {"file", type_bit(BH_LENT_FILE)}}; // as in OpenAPI 2

// All that Rules point at. A deque never moves what it holds.
struct CompiledParts {
  Value document;
  std::deque<Rules> rules;
  std::deque<Pattern> patterns;
  std::deque<ValueSet> choices;
  std::vector<Resource> resources;
};

bool is_nested_deeper(View value, std::size_t levels) {
  const auto is_deeper = [&](View part) {
    return levels == 0 || is_nested_deeper(part, levels - 1);
  };
  return std::ranges::any_of(value.items(), is_deeper) ||
         std::ranges::any_of(value.members(), is_deeper, &bh_member::value);
}

bool is_list_of_names(View list) {
  return list.is(BH_LIST) &&
         std::ranges::all_of(list.items(), [](View name) { return name.is(BH_STRING); });
}

// Up to draft 7, the keywords beside a `$ref` are ignored.
bool names_an_older_draft(View root) {
  return root["$schema"].string().find("json-schema.org/draft-0") != std::string_view::npos;
}

// Its functions throw. A long chain of references must not deepen the stack, so each part waits in
// a list until it is read.
class SchemaCompiler {
public:
  explicit SchemaCompiler(CompiledParts& parts)
      : parts_(parts), references_stand_alone_(names_an_older_draft(parts.document)),
        references_(*parts.document.raw(), references_stand_alone_) {
    parts_.resources.resize(references_.scopes().size());
  }

  const Rules* run() {
    const Rules* const root = add(*parts_.document.raw(), 0, "#");
    for (std::size_t index = 0; index < parts_.resources.size(); ++index) {
      const References::Scope& scope = references_.scopes()[index];
      for (const std::string_view name : scope.dynamic_anchors) {
        parts_.resources[index].dynamic_anchors.push_back(
            {name, add(*scope.anchors.at(name), index, fmt::format("#{}", name.substr(0, 80)))});
      }
    }
    while (!pending_.empty()) {
      present_ = std::move(pending_.back());
      pending_.pop_back();
      read(*present_.rules);
    }
    return root;
  }

private:
  struct Pending {
    Rules* rules = nullptr;
    std::size_t scope = 0;
    std::string pointer;
  };

  // It is for messages alone, so long parts are cut.
  [[nodiscard]] std::string place(std::string_view keyword, std::string_view step = {}) const {
    return fmt::format("{}/{}{}{}", std::string_view(present_.pointer).substr(0, 300), keyword,
                       step.empty() ? "" : "/", step.substr(0, 80));
  }

  [[noreturn]] static void refuse(const std::string& pointer, std::string_view wanted) {
    throw bh::Exception(BH_ERROR_CORRUPT,
                        fmt::format("{} must be {}", printable_line(pointer), wanted));
  }

  void expect(bool holds, std::string_view keyword, std::string_view wanted) const {
    if (!holds) {
      refuse(place(keyword), wanted);
    }
  }

  [[nodiscard]] const bh_value* find(std::string_view keyword) const {
    return present_.rules->source.find(keyword);
  }

  [[nodiscard]] std::span<const bh_member> members_of(std::string_view keyword) const {
    const bh_value* const map = find(keyword);
    expect(map == nullptr || map->type == BH_MAP, keyword, "an object");
    return View(map).members();
  }

  const Rules* add(const bh_value& schema, std::size_t outer_scope, std::string pointer) {
    if (schema.type != BH_MAP && schema.type != BH_BOOL) {
      refuse(pointer, "a schema: an object, true or false");
    }
    Rules*& rules = compiled_[&schema];
    if (rules == nullptr) {
      if (parts_.rules.size() == most_parts_of_a_schema) {
        throw bh::Exception(BH_ERROR_CORRUPT, "it has more than 100,000 parts");
      }
      rules = &parts_.rules.emplace_back();
      rules->source = schema;
      pending_.push_back({rules, references_.scope_of(schema, outer_scope), std::move(pointer)});
    }
    return rules;
  }

  const Rules* add_part(std::string_view keyword) {
    const bh_value* const schema = find(keyword);
    return schema != nullptr ? add(*schema, present_.scope, place(keyword)) : nullptr;
  }

  const Rules* add_member(std::string_view keyword, const bh_member& member) {
    return add(member.value, present_.scope, place(keyword, text_of(member.key)));
  }

  std::vector<const Rules*> add_list(std::string_view keyword) {
    const bh_value* const list = find(keyword);
    expect(list == nullptr || list->type == BH_LIST, keyword, "an array of schemas");
    std::vector<const Rules*> added;
    for (const bh_value& item : View(list).items()) {
      added.push_back(add(item, present_.scope, place(keyword, std::to_string(added.size()))));
    }
    return added;
  }

  NamedRules add_target(std::string_view keyword) {
    const bh_value* const reference = find(keyword);
    if (reference == nullptr) {
      return {};
    }
    const std::string_view uri = View(reference).string();
    const References::Target target = references_.resolve(uri, present_.scope);
    expect(reference->type == BH_STRING && target.schema != nullptr, keyword,
           "a JSON Pointer to a part of this schema, such as #/$defs/name, or a part's `$id` or "
           "`$anchor`; nothing is fetched");
    return {target.dynamic_anchor,
            add(*target.schema, target.scope, std::string(uri.substr(0, 300)))};
  }

  const Pattern* add_pattern(std::string_view expression, const std::string& pointer) {
    const Pattern*& known = patterns_[expression];
    if (known == nullptr) {
      Result<Pattern> pattern = Pattern::compile(expression);
      if (!pattern) {
        refuse(pointer, "a regular expression: " + pattern.error().reason);
      }
      known = &parts_.patterns.emplace_back(std::move(*pattern));
    }
    return known;
  }

  void read(Rules& rules) {
    rules.types = rules.source.bool_or(true) ? all_types : 0;
    if (Resource& resource = parts_.resources[present_.scope]; !resource.dynamic_anchors.empty()) {
      rules.resource = &resource;
    }
    rules.reference = add_target("$ref").rules;
    if (rules.reference == nullptr || !references_stand_alone_) {
      read_type(rules);
      read_bounds(rules);
      read_counts(rules);
      read_schemas(rules);
      read_properties(rules);
      read_dependencies(rules);
      read_the_rest(rules);
    }
    rules.has_other_schemas =
        rules.reference != nullptr || rules.dynamic_reference.rules != nullptr ||
        !rules.all_of.empty() || !rules.any_of.empty() || !rules.one_of.empty() ||
        rules.negated != nullptr || rules.condition != nullptr || !rules.dependencies.empty();
  }

  void read_type(Rules& rules) const {
    const bh_value* const type = find("type");
    if (type == nullptr) {
      return;
    }
    const std::span<const bh_value> listed = View(type).items();
    rules.types = 0;
    for (const View name : listed.empty() ? std::span(type, 1) : listed) {
      const auto* const known = std::ranges::find(json_type_names, name.string(),
                                                  &std::pair<std::string_view, Types>::first);
      expect(known != std::end(json_type_names), "type",
             "null, boolean, integer, number, string, array or object, or an array of these");
      rules.types |= known->second;
    }
    // OpenAPI's way to allow null, which some MCP servers write.
    if (View(find("nullable")).bool_or(false)) {
      rules.types |= type_bit(BH_NULL);
    }
  }

  void read_bounds(Rules& rules) const {
    for (const auto& [keyword, field] : bound_keywords) {
      const bh_value* const bound = find(keyword);
      if (bound != nullptr && bound->type == BH_BOOL && keyword.starts_with("exclusive")) {
        // As in draft 4 and OpenAPI, it says what kind of bound `minimum` or `maximum` is.
        const bh_value* const plain = keyword == "exclusiveMinimum" ? rules.minimum : rules.maximum;
        rules.*field = View(bound).bool_or(false) ? plain : nullptr;
      } else if (bound != nullptr) {
        expect(bound->type == BH_INTEGER || bound->type == BH_DOUBLE, keyword, "a number");
        rules.*field = bound;
        rules.has_bounds = true;
      }
    }
    expect(View(rules.multiple_of).double_or(1) > 0, "multipleOf", "a number above 0");
  }

  void read_counts(Rules& rules) const {
    const auto read_count = [this](const std::string& keyword, std::size_t& count) {
      if (const bh_value* const given = find(keyword)) {
        const double number = View(given).double_or(-1);
        expect(is_whole(number) && number >= 0, keyword, "a whole number from 0");
        count = static_cast<std::size_t>(std::min<double>(number, UINT32_MAX));
      }
    };
    for (const auto& [what, field] : count_keywords) {
      read_count(fmt::format("min{}", what), (rules.*field).least);
      read_count(fmt::format("max{}", what), (rules.*field).most);
    }
  }

  void read_schemas(Rules& rules) {
    for (const auto& [keyword, field] : schema_keywords) {
      rules.*field = add_part(keyword);
    }
    for (const auto& [keyword, field] : schema_list_keywords) {
      expect(find(keyword) == nullptr || !View(find(keyword)).items().empty(), keyword,
             "an array of at least one schema");
      rules.*field = add_list(keyword);
    }
    const bool is_draft_7_tuple = View(find("items")).is(BH_LIST);
    rules.first_items = add_list(is_draft_7_tuple ? "items" : "prefixItems");
    rules.other_items = add_part(is_draft_7_tuple ? "additionalItems" : "items");
    rules.dynamic_reference = add_target("$dynamicRef");
    expect(find("$recursiveRef") == nullptr, "$recursiveRef", "written as `$dynamicRef` or `$ref`");
  }

  void read_properties(Rules& rules) {
    std::map<std::string_view, Property, decltype(&is_name_before)> named(is_name_before);
    for (const bh_member& member : members_of("properties")) {
      named.emplace(text_of(member.key), Property{.name = text_of(member.key),
                                                  .rules = add_member("properties", member)});
    }
    const bh_value* const required = find("required");
    expect(required == nullptr || is_list_of_names(required), "required", "an array of strings");
    for (const bh_value& name : View(required).items()) {
      named.emplace(text_of(name), Property{text_of(name)}).first->second.is_required = true;
    }
    for (const auto& [name, property] : named) {
      rules.properties.push_back(property);
      rules.required_count += property.is_required ? 1 : 0;
    }
    for (const bh_member& member : members_of("patternProperties")) {
      const std::string_view expression = text_of(member.key);
      rules.pattern_properties.push_back(
          {add_pattern(expression, place("patternProperties", expression)),
           add_member("patternProperties", member)});
    }
  }

  void read_dependencies(Rules& rules) {
    for (const std::string_view keyword :
         {"dependencies", "dependentRequired", "dependentSchemas"}) {
      for (const bh_member& member : members_of(keyword)) {
        const bool has_names = keyword != "dependentSchemas" && is_list_of_names(member.value);
        expect(has_names || keyword != "dependentRequired", keyword,
               "an object of arrays of strings");
        rules.dependencies.push_back({text_of(member.key), View(member.value).items(),
                                      has_names ? nullptr : add_member(keyword, member)});
      }
    }
  }

  void read_the_rest(Rules& rules) {
    rules.constant = find("const");
    if (const bh_value* const choices = find("enum")) {
      expect(choices->type == BH_LIST, "enum", "an array");
      StepBudget unlimited(SIZE_MAX);
      rules.choices = &parts_.choices.emplace_back(View(choices).items(), unlimited);
    }
    if (const bh_value* const pattern = find("pattern")) {
      expect(pattern->type == BH_STRING, "pattern", "a string");
      rules.pattern = add_pattern(text_of(*pattern), place("pattern"));
    }
    if (const bh_value* const unique = find("uniqueItems")) {
      expect(unique->type == BH_BOOL, "uniqueItems", "true or false");
      rules.has_unique_items = View(unique).bool_or(false);
    }
  }

  CompiledParts& parts_;
  bool references_stand_alone_;
  References references_;
  std::map<const bh_value*, Rules*> compiled_;
  std::map<std::string_view, const Pattern*> patterns_;
  std::vector<Pending> pending_;
  Pending present_;
};

} // namespace

Result<Schema> Schema::compile(Value document) try {
  if (is_nested_deeper(document, deepest_schema)) {
    return Error{BH_ERROR_CORRUPT, "it is nested more than 64 deep"};
  }
  const auto parts = std::make_shared<CompiledParts>();
  parts->document = std::move(document);
  Schema schema;
  schema.root_ = std::shared_ptr<const Rules>(parts, SchemaCompiler(*parts).run());
  return schema;
} catch (const bh::Exception& refusal) {
  return refusal.error();
}

Result<Schema> Schema::parse(std::string_view json) {
  Result<Value> document = parse_json(json, LargeIntegers::round);
  if (!document) {
    return Error{BH_ERROR_CORRUPT, document.error().reason};
  }
  return compile(std::move(*document));
}

} // namespace bulkhead::schema
