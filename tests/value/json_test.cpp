#include <boost/test/unit_test.hpp>

#include <limits>
#include <random>

#include "value/json.hpp"

using bulkhead::parse_json;
using bulkhead::write_json;
using namespace std::string_view_literals;

BOOST_AUTO_TEST_SUITE(json)

BOOST_AUTO_TEST_CASE(compact_text_survives_a_round_trip) {
  for (const char* text : {"null", "true", "-7", "2.5", "1.0", "1e+300", R"("")", "[]", "{}",
                           R"({"b":[1,{"a":null}],"a":"é🙂\n\"\\\u0001"})", R"("\ud83d")",
                           R"("\udc00")", R"({"\ud83d":"\ude42\ud83d🙂\ud83dx\ud83d\n"})",
                           R"(["\u0000d83d","\ud83d","\\ud83d"])"}) {
    BOOST_CHECK_EQUAL(write_json(*parse_json(text)), text);
  }
}

BOOST_AUTO_TEST_CASE(a_lone_surrogate_becomes_wtf8) {
  BOOST_CHECK_EQUAL(parse_json(R"("cut \ud83d")")->string(), "cut \xED\xA0\xBD");
  BOOST_CHECK_EQUAL(parse_json(R"("\uD83D\u0041")")->string(), "\xED\xA0\xBD\x41");
  BOOST_CHECK_EQUAL(parse_json(R"("\ud83d\ud83d\ude42")")->string(), "\xED\xA0\xBD🙂");
}

BOOST_AUTO_TEST_CASE(an_integer_that_does_not_fit_is_a_double_if_javascript_writes_it_so) {
  const bh::Value numbers = *parse_json("[9223372036854775807, -9223372036854775808,"
                                        "9223372036854776000, 100000000000000000000,"
                                        "-100000000000000000000, \"100000000000000000000\"]");
  using Limits = std::numeric_limits<std::int64_t>;
  BOOST_CHECK(numbers == bh::list({Limits::max(), Limits::min(), 0x1p63, 1e20, -1e20,
                                   "100000000000000000000"}));
  BOOST_CHECK_EQUAL(write_json(numbers.at(2)), "9.223372036854776e+18");
}

BOOST_AUTO_TEST_CASE(any_other_integer_that_does_not_fit_is_refused) {
  for (const std::string text : {"9223372036854775808", "-9223372036854775809",
                                 "18446744073709551615", "100000000000000000001"}) {
    BOOST_CHECK_EQUAL(parse_json(text).status(), BH_ERROR_TOO_LARGE);
    BOOST_CHECK_EQUAL(parse_json(R"({"\ud83d": [)" + text + "]}").status(), BH_ERROR_TOO_LARGE);
    BOOST_CHECK(*parse_json(text, bulkhead::LargeIntegers::round) == *parse_json(text + ".0"));
  }
}

BOOST_AUTO_TEST_CASE(malformed_text_is_corrupt_and_is_not_quoted) {
  for (const std::string_view text :
       {""sv, " "sv, "{\"secret\":"sv, "[secret]"sv, "\"secret"sv, "\"secret\\q\""sv, "1 2"sv,
        "\"\\ud83\""sv, "\"\\ud83d\\"sv, "[01]"sv, "[-]"sv, "\"\xFF\""sv, "\0\0\0"sv, "[1,]"sv,
        "[\"\\ud83d\",]"sv, "[0100000000000000000000]"sv, "1e999"sv}) {
    const auto parsed = parse_json(text);
    BOOST_REQUIRE_MESSAGE(parsed.status() == BH_ERROR_CORRUPT, text);
    BOOST_CHECK(parsed.error().reason.find("secret") == std::string::npos);
  }
}

BOOST_AUTO_TEST_CASE(the_limits_of_a_value_hold) {
  const auto nested = [](std::size_t depth) {
    return std::string(depth, '[') + std::string(depth, ']');
  };
  BOOST_CHECK(parse_json(nested(BH_VALUE_MAX_DEPTH)));
  const std::string deepest = nested(BH_VALUE_MAX_DEPTH).insert(BH_VALUE_MAX_DEPTH, "7");
  BOOST_CHECK_EQUAL(write_json(*parse_json(deepest)), deepest);
  BOOST_CHECK_EQUAL(parse_json(nested(BH_VALUE_MAX_DEPTH + 1)).status(), BH_ERROR_TOO_LARGE);
  BOOST_CHECK_EQUAL(parse_json(nested(100'000)).status(), BH_ERROR_TOO_LARGE);
  BOOST_CHECK_EQUAL(parse_json('"' + std::string(BH_VALUE_MAX_SIZE, 'x') + '"').status(),
                    BH_ERROR_TOO_LARGE);
}

BOOST_AUTO_TEST_CASE(indents_as_javascript_does) {
  BOOST_CHECK_EQUAL(write_json(bh::map({{"a", bh::list({1, bh::map()})}, {"b", bh::list()}}), true),
                    "{\n  \"a\": [\n    1,\n    {}\n  ],\n  \"b\": []\n}");
}

BOOST_AUTO_TEST_CASE(writes_what_json_lacks) {
  using Limits = std::numeric_limits<double>;
  BOOST_CHECK_EQUAL(write_json(bh::list({Limits::quiet_NaN(), Limits::infinity()})), "[null,null]");
  BOOST_CHECK_EQUAL(write_json(bh::Value::from_bytes("\xFF\xFE\xFD-")), R"("//79LQ==")");
  BOOST_CHECK_EQUAL(write_json(bh::Value::from_bytes("ab")), R"("YWI=")");
  BOOST_CHECK_EQUAL(write_json(bh::Value("a\xC0\x80z\xE2")), R"("a\\xC0\\x80z\\xE2")");
  BOOST_CHECK_EQUAL(write_json(bh::Value("\x1B\x7F\xC2\x9B")), R"("\u001b\u007f\u009b")");
}

BOOST_AUTO_TEST_CASE(two_keys_never_become_one) {
  const bh::Value keys = bh::map({{"\xE9", 1},
                                  {"\xE8", 2},
                                  {R"(\xE9)", 3},
                                  {"\xED\xB3\xA9", 4},
                                  {"🙂", 5},
                                  {"\xED\xA0\xBD\xED\xB9\x82", 6}});
  BOOST_CHECK_EQUAL(write_json(keys), R"json({"\\xE9 (2)":1,"\\xE8":2,"\\xE9":3,"\udce9":4,)json"
                                      R"json("🙂":5,"\ud83d\\xED\\xB9\\x82":6})json");
}

BOOST_AUTO_TEST_CASE(any_bytes_in_a_string_give_valid_json) {
  std::mt19937 random(1);
  for (int round = 0; round < 5000; ++round) {
    std::string text(random() % 8, ' ');
    for (char& byte : text) {
      byte = "\x00\"\\u\x80\xA0\xB0\xBF\xC2\xE0\xED\xF0\xF4\xFF"[random() % 14];
    }
    BOOST_REQUIRE(parse_json(write_json(bh::Value(text))));
  }
}

BOOST_AUTO_TEST_SUITE_END()
