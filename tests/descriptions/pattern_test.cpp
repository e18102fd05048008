// Patterns, against Node's RegExp, and on texts that are large or made to be slow.
#include <boost/test/unit_test.hpp>

#include <cstdlib>

#include "boot/scripts.hpp"
#include "schema/pattern.hpp"
#include "schema/regex/automaton.hpp"
#include "support/platform.hpp"
#include "support/program.hpp"

using namespace bulkhead::test;

BOOST_AUTO_TEST_SUITE(schema_patterns)

namespace regex = bulkhead::schema::regex;

bh_status status_of_match(const std::string& pattern, const std::string& text) {
  return bh::Host::check_schema(bh::map({{"pattern", pattern}}), bh::Value(text)).status();
}

std::string repeated(std::string_view part, std::size_t count) {
  std::string text;
  while (count-- > 0) {
    text += part;
  }
  return text;
}

// Each matcher alone, since which one decides depends on the text's length.
BOOST_AUTO_TEST_CASE(both_matchers_agree_with_node, *posix_only("Wine has no Node")) {
  const char* const seeds = std::getenv("BULKHEAD_SEEDS");
  const bh::Value cases =
      run({"node", source("tests/peers/patterns.mjs"), "1", seeds != nullptr ? seeds : "3000"})
          .json();
  BOOST_REQUIRE_GT(cases.size(), 100U);
  regex::Workspace workspace;
  for (const bh::View each : cases.items()) {
    const bh::Result<regex::Syntax> syntax = regex::parse(each["pattern"].string());
    BOOST_CHECK_MESSAGE(static_cast<bool>(syntax) == each["matches"].is(BH_LIST),
                        each["pattern"] << (syntax ? " is taken" : " is refused"));
    for (std::size_t index = 0; syntax && index < each["matches"].size(); ++index) {
      const bh::View text = each["texts"].at(index);
      const bool expected = each["matches"].at(index).bool_or(false);
      const regex::Subject subject(text.string(), syntax->is_unicode);
      std::size_t steps = 100'000'000;
      bulkhead::schema::StepBudget budget(steps);
      if (regex::Backtracker(*syntax).search(*syntax, subject, workspace, steps) != expected) {
        BOOST_ERROR("the backtracker on " << each["pattern"] << " and " << text);
      }
      if (regex::has_automaton(*syntax) &&
          regex::search_with_automaton(*syntax, subject, workspace.properties, budget) !=
              expected) {
        BOOST_ERROR("the automaton on " << each["pattern"] << " and " << text);
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(an_escape_that_would_turn_into_plain_letters_is_refused) {
  for (const char* const pattern : {R"([\w-.\p{L}])", R"(\p{Nothing})", R"(\_\u{41})"}) {
    BOOST_CHECK_EQUAL(status_of_match(pattern, "p{L}"), BH_ERROR_CORRUPT);
  }
}

BOOST_AUTO_TEST_CASE(a_pattern_has_limits_of_size_and_depth) {
  BOOST_CHECK_EQUAL(status_of_match(repeated("a?", 8192), ""), BH_OK);
  BOOST_CHECK_EQUAL(status_of_match(repeated("a?", 8193), ""), BH_ERROR_CORRUPT);
  BOOST_CHECK_EQUAL(status_of_match(repeated("(?=", 64) + repeated(")", 64), ""), BH_OK);
  BOOST_CHECK_EQUAL(status_of_match(repeated("(", 65) + repeated(")", 65), ""), BH_ERROR_CORRUPT);
}

BOOST_AUTO_TEST_CASE(a_large_text_gets_its_verdict) {
  for (const auto& [pattern, part] :
       {std::pair("^(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$", "QUJD"),
        {R"(^(?=.*\d)(?!.*\.\.)(?:\w+\.)+(?<!\d\.)$)", "1ab."},
        {R"(^(?:\p{L}+\s)*$)", "Ωé "},
        {R"(^(['"])[^!]*\1$)", "'ab'"},
        {"^[a-d]{1,1000000}$", "abcd"}}) {
    BOOST_TEST_CONTEXT(pattern) {
      const std::string text = repeated(part, 100'000);
      BOOST_CHECK_EQUAL(status_of_match(pattern, text), BH_OK);
      BOOST_CHECK_EQUAL(status_of_match(pattern, text + "!"), BH_ERROR_ARGUMENT);
    }
  }
}

BOOST_AUTO_TEST_CASE(what_would_keep_javascript_for_years_gets_its_verdict_too) {
  BOOST_CHECK_EQUAL(status_of_match("^(a+)+$", repeated("a", 60) + "!"), BH_ERROR_ARGUMENT);
  BOOST_CHECK_EQUAL(status_of_match("^(a+)+$|!", repeated("a", 60) + "!"), BH_OK);
  BOOST_CHECK_EQUAL(status_of_match(R"((?=a*\d))", repeated("a", 200'000)), BH_ERROR_ARGUMENT);
}

// Each of the last 17 letters matters, so the text leads to more sets of states than are
// remembered.
BOOST_AUTO_TEST_CASE(the_automaton_stays_right_when_it_forgets) {
  std::string text;
  for (std::uint32_t bits = 1; text.size() < 40'000; bits = bits * 1'664'525 + 1'013'904'223) {
    text += bits >> 31U != 0 ? 'a' : 'b';
  }
  BOOST_CHECK_EQUAL(status_of_match("a.{16}$", text + repeated("a", 17)), BH_OK);
  BOOST_CHECK_EQUAL(status_of_match("a.{16}$", text + "b" + repeated("a", 16)), BH_ERROR_ARGUMENT);
}

BOOST_AUTO_TEST_CASE(a_match_that_no_matcher_can_finish_is_stopped) {
  BOOST_CHECK_EQUAL(status_of_match(R"(^(a+)+\1$)", repeated("a", 60) + "!"), BH_ERROR_TOO_LARGE);
  BOOST_CHECK_EQUAL(status_of_match("(?:(?:){99999}){99999}", ""), BH_ERROR_TOO_LARGE);
  BOOST_CHECK_EQUAL(status_of_match("(?:a?){9999}b", repeated("a", 9999)), BH_ERROR_TOO_LARGE);
}

BOOST_AUTO_TEST_SUITE_END()
