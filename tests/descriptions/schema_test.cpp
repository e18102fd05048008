// What a schema allows, how a mismatch is told, and schemas that would do harm.
#include <boost/test/unit_test.hpp>

#include <array>

#include "boot/scripts.hpp"

using namespace bulkhead::test;

BOOST_AUTO_TEST_SUITE(json_schemas)

std::string verdict_on(bh::View schema, bh::View value) {
  const bh::Result<> checked = bh::Host::check_schema(schema, value, "v");
  return checked ? "fits" : checked.error().reason;
}

BOOST_AUTO_TEST_CASE(each_keyword_allows_one_value_and_explains_another) {
  const std::array<const char*, 4> cases[] = {
      {"type: integer", "1.0", "'1'", "v must be a whole number, and is a string"},
      {"type: [string, 'null']", "null", "[]", "v must be null or a string, and is a list"},
      {"const: {a: [1]}", "{a: [1.0]}", "{a: [true]}", R"(v must be {"a":[1]})"},
      {"enum: [a, 1]", "a", "'1'", R"(v must be one of ["a",1])"},
      {"{minimum: 2, maximum: 3}", "x", "3.5", "v must be at most 3"},
      {"exclusiveMinimum: 2", "2.1", "2", "v must be more than 2"},
      {"multipleOf: 0.1", "100.1", "100.15", "v must be a multiple of 0.1"},
      {"multipleOf: 1", "'x'", "1.5", "v must be a multiple of 1"},
      {"maxLength: 2", "\xc3\xa9\xc3\xa9", R"("a\0b")", "v must have a length of at most 2"},
      {R"(pattern: '^(?!x)\u00e9.$')", "\xc3\xa9\xc3\xa9", "ee",
       R"(v must match the pattern ^(?!x)\u00e9.$)"},
      {"{format: date, id: 5, title: [], type: array}", "[1]", "x",
       "v must be a list, and is a string"},
      {"items: {minimum: 1}", "[1]", "[1, 0]", "v[1] must be at least 1"},
      {"{items: [true], additionalItems: false}", "[1]", "[1, 2]", "v[1] is not allowed"},
      {"{prefixItems: [{type: string}], items: {type: integer}}", "[a, 1]", "[a, b]",
       "v[1] must be a whole number, and is a string"},
      {"uniqueItems: true", "[1, '1']", "[1, 1.0]", "v must not have the same item twice"},
      {"contains: {const: 1}", "[0, 1]", "[0]",
       R"(v has too few items that fit {"const":1}: the least is 1)"},
      {"{contains: {const: 1}, minContains: 0, maxContains: 1}", "[]", "[1, 1]",
       R"(v has too many items that fit {"const":1}: the most is 1)"},
      {"{prefixItems: [true], contains: {const: 1}, unevaluatedItems: false}", "[0, 1, 1]",
       "[0, 1, 2]", "v[2] is not allowed"},
      {"{anyOf: [{properties: {a: {const: 1}}}, {properties: {b: true}}], "
       "unevaluatedProperties: false}",
       "{a: 1, b: 1}", "{a: 2, b: 1}", "v.a is not an allowed key"},
      {"dependentRequired: {a: [b]}", "{b: 1}", "{a: 1}", "v has `a`, but no `b`"},
      {"dependentSchemas: {a: {maxProperties: 1}}", "{b: 1, c: 1}", "{a: 1, b: 1}",
       "v has too many keys: the most is 1"},
      {"{minimum: 2, exclusiveMinimum: true}", "3", "2", "v must be more than 2"},
      {"maximum: 9007199254740992.0", "9007199254740992", "9007199254740993",
       "v must be at most 9.007199254740992e+15"},
      {"minimum: 0", "0", ".nan", "v must be at least 0"},
      {"{type: number, nullable: true}", "null", "x",
       "v must be null or a number, and is a string"},
      {"enum: [1, 2, 3, 4, 5, 6, 7, 8, {a: 1, b: 2}]", "{b: 2.0, a: 1}", "{a: 2, b: 1}",
       R"(v must be one of [1,2,3,4,5,6,7,8,{"a":1,"b":2}])"},
      {"oneOf: [{properties: {is: {const: a}, n: {type: string}}}, {properties: {is: {const: b}}}]",
       "{is: b, n: 1}", "{is: a, n: 1}", "v.n must be a string, and is a whole number"},
      {"{$ref: '#low', maximum: 2, $defs: {a: {$anchor: low, minimum: 1}}}", "1", "3",
       "v must be at most 2"},
      {"{$id: 'https://example.com/a/b', $ref: '../c#/$defs/d', "
       "$defs: {c: {$id: /c, $defs: {d: {const: 1}}}}}",
       "1", "2", "v must be 1"},
      {"{$ref: list, $defs: {own: {$dynamicAnchor: item, type: string}, list: {$id: list, "
       "items: {$dynamicRef: '#item'}, $defs: {any: {$dynamicAnchor: item}}}}}",
       "[a]", "[1]", "v[0] must be a string, and is a whole number"},
      {"required: [a]", "{a: null}", "{b: 1}", "v has no `a`"},
      {"{required: [port], properties: {port: {}}, additionalProperties: false}", "{port: 1}",
       "{prot: 1}", "v.prot is an unknown key; the nearest valid key is `port`"},
      {"{patternProperties: {'^x-': {type: string}}, additionalProperties: {type: integer}}",
       "{x-a: b, c: 1}", "{x-a: b, c: d}", "v.c must be a whole number, and is a string"},
      {"propertyNames: {maxLength: 1}", "{a: 1}", "{ab: 1}", "v.ab is not an allowed key"},
      {"dependencies: {a: [b], c: {required: [d]}}", "{c: 1, d: 1}", "{a: 1}",
       "v has `a`, but no `b`"},
      {"allOf: [{minimum: 1}, {maximum: 2}]", "1", "3", "v must be at most 2"},
      {"anyOf: [{type: integer, minimum: 1}, {type: 'null'}]", "null", "0", "v must be at least 1"},
      {"anyOf: [{type: integer}, {type: 'null'}]", "1", "x",
       "v must be null or a whole number, and is a string"},
      {"oneOf: [{minimum: 1}, {maximum: 2}]", "3", "1",
       "v has more than one of the forms in `oneOf`"},
      {"anyOf: [{minimum: 3}, {maximum: 1}]", "3", "2",
       "v has none of the forms that its schema allows"},
      {"not: {type: string}", "1", "x", R"(v must not fit {"type":"string"})"},
      {"{if: {required: [tls]}, then: {required: [key]}}", "{}", "{tls: 1}", "v has no `key`"},
      {"{$ref: '#/$defs/a~1b%20c', $defs: {a/b c: {type: object, properties: {next: {$ref: "
       "'#'}}}}}",
       "{next: {next: {}}}", "{next: {next: 1}}",
       "v.next.next must be a map, and is a whole number"}};
  for (const auto& [schema, good, bad, complaint] : cases) {
    BOOST_TEST_CONTEXT(schema) {
      BOOST_CHECK_EQUAL(verdict_on(yaml(schema), yaml(good)), "fits");
      BOOST_CHECK_EQUAL(verdict_on(yaml(schema), yaml(bad)), complaint);
    }
  }
}

BOOST_AUTO_TEST_CASE(bytes_count_as_a_string) {
  const bh::Value schema = yaml("{type: string, minLength: 20, maxLength: 20, pattern: x}");
  BOOST_CHECK_EQUAL(verdict_on(schema, bh::Value::from_bytes("x" + std::string(19, '\x80'))),
                    "fits");
  BOOST_CHECK_NE(verdict_on(schema, bh::Value::from_bytes(std::string(20, '\x80'))), "fits");
}

BOOST_AUTO_TEST_CASE(an_invalid_schema_is_refused_with_its_keyword) {
  for (const auto& [schema, complaint] :
       {std::pair("[]", "# must be a schema"),
        {"type: int", "#/type must be null, boolean"},
        {"properties: {a: {minimum: '1'}}", "#/properties/a/minimum must be a number"},
        {"multipleOf: 0", "#/multipleOf must be a number above 0"},
        {"maxItems: -1", "#/maxItems must be a whole number"},
        {"required: a", "#/required must be an array of strings"},
        {"anyOf: []", "#/anyOf must be an array of at least one"},
        {"pattern: '('", "#/pattern must be a regular expression: missing closing"},
        {"patternProperties: {'[': {}}", "must be a regular expression"},
        {"$ref: other.json", "nothing is fetched"},
        {"$ref: 'other.json#/a'", "nothing is fetched"},
        {"$ref: '#/$defs/none'", "#/$ref must be a JSON Pointer"},
        {"{$ref: '#/x', x: {not: 1}}", "#/x/not must be a schema"}}) {
    BOOST_CHECK_EQUAL(bh::Host::check_schema(yaml(schema), {}).status(), BH_ERROR_CORRUPT);
    CHECK_CONTAINS(verdict_on(yaml(schema), {}), complaint);
  }
  bh::Value deep = bh::map();
  for (int level = 0; level < 65; ++level) {
    deep = bh::map({{"not", deep}});
  }
  CHECK_CONTAINS(verdict_on(deep, {}), "nested more than 64 deep");
}

BOOST_AUTO_TEST_CASE(a_check_that_would_never_end_is_stopped) {
  const auto status = [](bh::View schema, const bh::Value& value) {
    return bh::Host::check_schema(schema, value).status();
  };
  BOOST_CHECK_EQUAL(status(yaml("$ref: '#'"), {}), BH_ERROR_TOO_LARGE);
  BOOST_CHECK_EQUAL(status(yaml("anyOf: [{not: {$ref: '#'}}]"), {}), BH_ERROR_TOO_LARGE);
  // Each level doubles the work, and the last is many schemas that look at nothing.
  bh::Value empty_schemas = bh::list();
  for (int count = 0; count < 10'000; ++count) {
    empty_schemas.push(true);
  }
  bh::Value levels = bh::map({{"40", bh::map({{"allOf", empty_schemas}})}});
  for (int level = 0; level < 40; ++level) {
    const bh::Value next = bh::map({{"$ref", "#/$defs/" + std::to_string(level + 1)}});
    levels.add(std::to_string(level), bh::map({{"allOf", bh::list({next, next})}}));
  }
  BOOST_CHECK_EQUAL(status(bh::map({{"$ref", "#/$defs/0"}, {"$defs", levels}}), {}),
                    BH_ERROR_TOO_LARGE);
}

BOOST_AUTO_TEST_CASE(a_large_value_is_checked_to_its_end) {
  const bh::Value schema = yaml("items: {type: string, pattern: '^[a-z]+$', maxLength: 100}");
  bh::Value names = bh::list();
  for (int count = 0; count < 20'000; ++count) {
    names.push("abcdefghijklmnopqrstuvwxyz");
  }
  BOOST_CHECK_EQUAL(verdict_on(schema, names), "fits");
  BOOST_CHECK_EQUAL(verdict_on(yaml("pattern: '^[a-z]*$'"), bh::Value(std::string(1 << 20, 'a'))),
                    "fits");
  CHECK_CONTAINS(verdict_on(schema, names.push("A")), "v[20000] must match");
}

BOOST_AUTO_TEST_CASE(many_items_are_told_apart_without_comparing_each_pair) {
  const bh::Value schema = yaml("uniqueItems: true");
  bh::Value rows = bh::list();
  for (int count = 0; count < 50'000; ++count) {
    rows.push(bh::map({{"a", count}, {"b", "x"}}));
  }
  BOOST_CHECK_EQUAL(verdict_on(schema, rows), "fits");
  CHECK_CONTAINS(verdict_on(schema, rows.push(yaml("{b: x, a: 7.0}"))), "the same item twice");
}

BOOST_AUTO_TEST_CASE(a_recursive_union_takes_the_deepest_value) {
  const bh::Value schema = yaml(R"({$ref: '#/$defs/term', $defs: {
    term: {oneOf: [{$ref: '#/$defs/minus'}, {$ref: '#/$defs/root'}, {type: integer}]},
    minus: {type: object, properties: {of: {$ref: '#/$defs/term'}, is: {const: minus}}},
    root: {type: object, properties: {of: {$ref: '#/$defs/term'}, is: {const: root}}}}})");
  const auto nested = [](bh::Value term) {
    for (unsigned level = 1; level < BH_VALUE_MAX_DEPTH; ++level) {
      term = bh::map({{"of", std::move(term)}, {"is", "root"}});
    }
    return term;
  };
  BOOST_CHECK_EQUAL(verdict_on(schema, nested(1)), "fits");
  CHECK_CONTAINS(verdict_on(schema, nested("x")), "must be a whole number or a map");
}

BOOST_AUTO_TEST_SUITE_END()
