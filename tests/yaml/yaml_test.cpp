#include <boost/test/unit_test.hpp>

#include <limits>

#include "support/host.hpp"
#include "yaml/yaml.hpp"

namespace {

using namespace bulkhead;
using namespace std::string_literals;

Value yaml_value(std::string_view text) {
  return parse_yaml(text, "f")->value;
}

std::string yaml_failure(std::string_view text) {
  const auto result = parse_yaml(text, "f");
  return result ? "accepted" : result.error().reason;
}

void check_refused(std::string_view text, std::string_view place, std::string_view cause) {
  const std::string reason = yaml_failure(text);
  BOOST_CHECK_MESSAGE(reason.starts_with(place) && reason.find(cause) != std::string::npos,
                      text.substr(0, 60) << " gave " << reason);
}

std::string utf16_bytes(std::u16string_view text, bool big_endian) {
  std::string bytes;
  for (const char16_t unit : text) {
    bytes += static_cast<char>(big_endian ? unit >> 8 : unit);
    bytes += static_cast<char>(big_endian ? unit : unit >> 8);
  }
  return bytes;
}

} // namespace

BOOST_AUTO_TEST_SUITE(yaml_reader)

BOOST_AUTO_TEST_CASE(an_integer_is_never_rounded) {
  for (const std::string text : {"9223372036854775808", "-18446744073709551616",
                                 "0xFFFFFFFFFFFFFFFF", "!!int 0o2000000000000000000001"}) {
    const auto parsed = bulkhead::parse_yaml("a: " + text, "f");
    BOOST_REQUIRE_MESSAGE(!parsed, text);
    BOOST_CHECK(parsed.error().reason.starts_with("f:1:4: this integer does not fit"));
  }
  BOOST_CHECK(yaml_value("[9223372036854775807, !!float 9223372036854775808]") ==
              bh::list({INT64_MAX, 0x1p63}));
}

BOOST_AUTO_TEST_CASE(follows_the_core_schema) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  BOOST_CHECK(yaml_value("[no, on, True, ~, 0123, -7, +7, 0x1F, 0o17, 1e5, .5, 1., -.inf]") ==
              bh::list({"no", "on", true, nullptr, 123, -7, 7, 31, 15, 1e5, .5, 1., -infinity}));
  BOOST_CHECK(yaml_value("['1', \"null\", !!str 2, !!float 3, 1_000, 1.2.3, e5, 1e, +-1, nan]") ==
              bh::list({"1", "null", "2", 3.0, "1_000", "1.2.3", "e5", "1e", "+-1", "nan"}));
  BOOST_CHECK(yaml_value("[-18446744073709552000, 1e999]") == bh::list({-0x1p64, infinity}));
  BOOST_CHECK(yaml_value("1: a\nNULL: b\nc:\nnull: d") ==
              bh::map({{"1", "a"}, {"NULL", "b"}, {"c", nullptr}, {"null", "d"}}));
}

BOOST_AUTO_TEST_CASE(an_empty_document_is_null) {
  for (const char* text : {"", "\n\n", "# only a comment", "---\n", "\xEF\xBB\xBF", "---\n...\n"}) {
    BOOST_CHECK_MESSAGE(yaml_value(text).is_null(), text);
  }
}

BOOST_AUTO_TEST_CASE(knows_the_place_of_every_node) {
  const auto document = parse_yaml("\xEF\xBB\xBF# c\r\na:\r\n  - x\r\n  - {k: v}\r\nb:\r\n", "f");
  const YamlPlace& value = document->place.children.at(1).children.at(1).children.at(1);
  BOOST_CHECK_EQUAL(value.line, 4);
  BOOST_CHECK_EQUAL(value.column, 9);
  BOOST_CHECK_EQUAL(document->place.children.at(3).line, 5);
}

BOOST_AUTO_TEST_CASE(reads_every_way_of_saving_alike) {
  const Value expected = bh::map({{"é", "😀 x"}, {"b", "one\ntwo\n"}});
  const std::u16string wide = u"é: \"😀 \\\r\n  x\"\r\nb: |\r\n  one\r\n  two\r\n";
  for (const std::string& bytes :
       {"é: 😀\n x\nb: |\n  one\n  two"s, "\xEF\xBB\xBFé: 😀 x\r\nb: |\r\n    one\r\n    two\r\n"s,
        "# caf\xE9\né: 😀 x\nb: \"one\\ntwo\\n\"\n...\n"s, utf16_bytes(u"\uFEFF" + wide, false),
        utf16_bytes(u"\uFEFF" + wide, true), utf16_bytes(u"\n" + wide, false)}) {
    BOOST_CHECK_MESSAGE(yaml_value(bytes) == expected, bytes);
  }
}

BOOST_AUTO_TEST_CASE(reads_the_escapes_that_yaml_cpp_gets_wrong) {
  BOOST_CHECK_EQUAL(yaml_value(R"("\N\_\xe9\0")").string(), "\u0085\u00a0é\0"s);
  BOOST_CHECK(yaml_value(R"(["\ud83d\uDE00", "\ud83d!", '\ud83d\uDE00', "\\ud83d", "\u183d"])") ==
              bh::list({"😀", "\xED\xA0\xBD!", R"(\ud83d\uDE00)", R"(\ud83d)", "\u183d"}));
}

BOOST_AUTO_TEST_CASE(keeps_the_line_breaks_of_every_style) {
  const std::pair<const char*, const char*> cases[] = {
      {">+\n  one\n  two\n\n", "one two\n\n"},
      {">+\n  one\n\n  two\n   deeper\n  three\n\n\n", "one\ntwo\n deeper\nthree\n\n\n"},
      {">\n\n  one\n\n", "\none\n"},
      {">-\n  one\n\n", "one"},
      {"|+\n\n\n", "\n\n"},
      {"|2-\n    one\n  two\n   \n", "  one\ntwo\n "},
      {"|\n  one\n # a comment\n", "one\n"},
      {"'one\n\n  '\n", "one\n"},
      {"'\n\n\n  '\n", "\n\n"},
      {"\"one  \n\n  two\n\n  \"\n", "one\ntwo\n"},
      {"\"one \\\n\n  \\ two\"\n", "one \n two"},
      {"one\n\n\n  two\n  three # a comment\n", "one\n\ntwo three"}};
  for (const auto& [written, meant] : cases) {
    BOOST_TEST_INFO(written);
    BOOST_CHECK_EQUAL(yaml_value("a: "s + written + "b: 1\n"), bh::map({{"a", meant}, {"b", 1}}));
  }
}

BOOST_AUTO_TEST_CASE(reads_all_that_may_stand_between_brackets) {
  BOOST_CHECK_EQUAL(
      yaml_value("{db: pg://h/x?ssl=1, ?a: why ? so?, ? k: v, m: one\n ? two}"),
      bh::map({{"db", "pg://h/x?ssl=1"}, {"?a", "why ? so?"}, {"k", "v"}, {"m", "one ? two"}}));
  BOOST_CHECK_EQUAL(yaml_value("{\"a\" # c\n  :1, long\n key: 2, bare, e:}"),
                    bh::map({{"a", 1}, {"long key", 2}, {"bare", nullptr}, {"e", nullptr}}));
}

BOOST_AUTO_TEST_CASE(merges_maps_and_knows_where_each_member_was_written) {
  const auto document = parse_yaml("a: &a {x: 1, y: 1}\n"
                                   "b: &b {<<: *a, y: 2, z: 2}\n"
                                   "c: {z: 3, <<: [{x: 0}, *b]}\n"
                                   "d: {'<<': *a}\n",
                                   "f");
  BOOST_CHECK_EQUAL(document->value["b"], yaml_value("{x: 1, y: 2, z: 2}"));
  BOOST_CHECK_EQUAL(document->value["c"], yaml_value("{x: 0, y: 2, z: 3}"));
  BOOST_CHECK_EQUAL(document->value["d"], bh::map({{"<<", document->value["a"]}}));
  BOOST_CHECK_EQUAL(document->place.children.at(3).children.at(1).line, 1);
  check_refused("a:\n  <<: base\n", "f:2:3:", "<<: *name");
  check_refused("a: {<<: [{}, [{}]]}", "f:1:5:", "<<: *name");
}

BOOST_AUTO_TEST_CASE(refuses_a_line_without_a_colon_wherever_it_stands) {
  check_refused("a: 1\nb\n", "f:2:1:", "no key");
  check_refused("a: 1\nb=2\nc: 3\n", "f:2:1:", "no key");
  check_refused("a=1\nb: 2\n", "f:1:1:", "no key");
  check_refused("- id: c\n  required\n- id: d\n", "f:2:3:", "no key");
  check_refused("a:\n  b: 1\n  c:2 # no space\nd: 3\n", "f:3:3:", "no key");
  check_refused("a:\n- x\n'y'\n", "f:3:1:", "no key");
}

BOOST_AUTO_TEST_CASE(refuses_a_comma_too_many_or_too_few) {
  check_refused("a: [, b]", "f:1:5:", "stray comma");
  check_refused("a: [b,\n  , c]", "f:2:3:", "stray comma");
  check_refused("a: {b: 1,, c: 2}", "f:1:10:", "stray comma");
  check_refused("a: \"b\",\nc: 1\n", "f:1:7:", "stray comma");
  check_refused("- {a: 1},\n- {a: 2}\n", "f:1:9:", "stray comma");
  check_refused("a: {b: 1\n  c: 2}", "f:2:4:", "comma");
  check_refused("a: ['b' 'c']", "f:1:9:", "comma");
  check_refused("a: [b\nc: 1\n", "f:2:2:", "comma");
  check_refused("a: [b,\n  c\n", "f:1:4:", "never closed");
  BOOST_CHECK_EQUAL(yaml_value("[a, b,]"), bh::list({"a", "b"}));
}

BOOST_AUTO_TEST_CASE(lets_through_the_slips_that_have_one_reading) {
  BOOST_CHECK_EQUAL(yaml_value("a: [\nb,\n-,\n]\nc: \"d\ne\"# f\ng:\n\th\n"),
                    bh::map({{"a", bh::list({"b", "-"})}, {"c", "d e"}, {"g", "h"}}));
  check_refused("a: 'open\nb: it'\n", "f:1:4:", "closing quote");
}

BOOST_AUTO_TEST_CASE(refuses_what_yaml_cpp_accepts) {
  check_refused("a: 1\nb: 2\n'a': 3\n", "f:3:1:", "already set on line 1");
  check_refused("a: 1\n---\nb: 2\n", "f:2:1:", "second document");
  check_refused("'a'\n'b'", "f:2:1:", "stray text");
  for (const char* cut : {"a: \"abc", "a: \"abc\n", "a: 'abc\n", "a: \"abc\\\n", "a: 'x''\n"}) {
    check_refused(cut, "f:1:", "closing quote");
  }
  check_refused("a: &x [*x]", "f:1:8:", "alias inside");
  check_refused("[a]: b", "f:1:1:", "key must be text");
  check_refused("a: !secret", "f:1:4:", "tag");
  check_refused("a: b\x04"
                "c",
                "f:1:5:", "control character");
}

BOOST_AUTO_TEST_CASE(names_the_cause_of_a_badly_saved_file) {
  check_refused(std::string(100, '\0'), "f:1:1:", "damaged");
  check_refused("a:\n\tb: 1\n", "f:2:", "tab");
  check_refused("a:\n\u00a0\u00a0b: 1\n", "f:2:1:", "no-break space");
  check_refused("a:\u00a01\nb: 2\n", "f:1:3:", "no-break space");
  check_refused("```yaml\na: 1\n```\n", "f:1:1:", "Markdown");
  check_refused("a: @home\n", "f:1:4:", "quotes");
  check_refused("a: caf\xE9\n", "f:1:4:", "not UTF-8");
  check_refused("a: 1\rb: 2\r", "f:1:5:", "CR alone");
  check_refused("\xFF\xFE\0\0a\0\0\0"s, "f:1:1:", "UTF-32");
  check_refused("\xFF\xFE"
                "a\0:"s,
                "f:1:2:", "cut off");
}

BOOST_AUTO_TEST_CASE(quotes_none_of_the_input) {
  for (const char* text : {"a: \"Z\\Z\"", "a: *ZZ", "%YAML ZZ\n---\na: 1", "a: ZZ: ZZ", "a: [ZZ",
                           "ZZ: 1\nZZ: 2", "a: !ZZ ZZ", "a: \"\\UZZZZZZZZ\"", "a: @ZZ"}) {
    const std::string reason = yaml_failure(text);
    BOOST_CHECK_MESSAGE(reason.starts_with("f:") && reason.find('Z') == std::string::npos, reason);
  }
}

BOOST_AUTO_TEST_CASE(expands_aliases_within_the_limits) {
  BOOST_CHECK(yaml_value("a: &x {k: [1]}\nb: *x")["b"] == bh::map({{"k", bh::list({1})}}));

  std::string laughs = "- &a0 [x, x]\n";
  for (int level = 1; level < 40; ++level) {
    const std::string below = "*a" + std::to_string(level - 1);
    laughs.append("- &a").append(std::to_string(level)).append(" [");
    laughs.append(below).append(", ").append(below).append("]\n");
  }
  check_refused(laughs, "f:", "alias expanded");

  std::string wide = "- &a " + std::string(100'000, 'x') + "\n";
  for (int count = 0; count < 700; ++count) {
    wide += "- *a\n";
  }
  check_refused(wide, "f:", "alias expanded");
}

BOOST_AUTO_TEST_CASE(limits_depth_and_size) {
  const auto nested = [](std::size_t depth, const std::string& core) {
    return std::string(depth, '[') + core + std::string(depth, ']');
  };
  BOOST_CHECK(parse_yaml(nested(yaml_max_depth, "x"), "f"));
  check_refused(nested(yaml_max_depth + 1, "x"), "f:1:65:", "levels deep");
  check_refused("- &a " + nested(40, "x") + "\n- " + nested(40, "*a"), "f:2:", "levels deep");
  check_refused(std::string(1'000'000, '['), "f:1:", "levels deep");
  BOOST_CHECK_EQUAL(yaml_value("'" + std::string(5000, '[') + "'").size(), 5000);
  BOOST_CHECK_EQUAL(parse_yaml(std::string(yaml_max_bytes + 1, ' '), "f").status(),
                    BH_ERROR_TOO_LARGE);
}

BOOST_AUTO_TEST_CASE(plugins_get_it_as_an_extension) {
  const bh::Host host;
  const auto& reader = host.context().extension<bh_yaml_ext>(BH_EXT_YAML);
  bh_value* value = nullptr;
  bh_value* places = nullptr;
  BOOST_REQUIRE_EQUAL(reader.parse("a: [x]", 6, "f", &value, &places, nullptr), BH_OK);
  BOOST_CHECK_EQUAL(View(value), yaml_value("a: [x]"));
  BOOST_CHECK_EQUAL(View(places), yaml_value("[1, 1, [1, 1], [1, 4, [1, 5]]]"));
  bh_value_free(value);
  bh_value_free(places);
  BOOST_CHECK_EQUAL(reader.parse("a: [", 4, "f", &value, nullptr, nullptr), BH_ERROR_CORRUPT);
  BOOST_CHECK_EQUAL(reader.parse(nullptr, 1, "f", &value, nullptr, nullptr), BH_ERROR_ARGUMENT);
}

BOOST_AUTO_TEST_SUITE_END()
