#include <boost/test/unit_test.hpp>

#include <cmath>

#include "credentials/access.hpp"
#include "credentials/format.hpp"

using namespace bulkhead;

BOOST_AUTO_TEST_SUITE(credentials_entries)

BOOST_AUTO_TEST_CASE(nothing_is_an_empty_store) {
  for (const char* text :
       {"", "# c\n", "{}", "version: 1", "version: 1\nrefs:\nrecords: ~\nx: 1"}) {
    BOOST_CHECK_MESSAGE(test::entries_in(text)->empty(), text);
  }
}

BOOST_AUTO_TEST_CASE(reads_refs_records_and_the_flat_form) {
  const auto entries = test::entries_in("version: 1\nrefs: {A: no}\nrecords:\n"
                                        "  a/b: {kind: grant, payload: [1]}\n"
                                        "  a/c: {kind: api-key}\n");
  BOOST_CHECK_EQUAL(entries->size(), 3);
  BOOST_CHECK_EQUAL(entries->at("A").string(), "no");
  BOOST_CHECK(entries->at("a/b")["payload"] == bh::list({1}));
  BOOST_CHECK_EQUAL(test::entries_in("A: a\nrefs: b\n")->at("refs").string(), "b");
}

BOOST_AUTO_TEST_CASE(damage_is_placed_and_never_quoted) {
  const std::pair<const char*, const char*> cases[] = {
      {"version: 1\nrefs:\n  A: 12345678e123\n", "f:3:6: this value reads as a number"},
      {"version: 1\nrefs:\n  A:\n  B: b\n", "f:3:3: a value must be text"},
      {"version: 1\nrefs:\n  sk-SECRET: a\n", "f:3:3: a ref's name"},
      {"version: 1\nrefs:\n  A=SECRET\n", "f:3:3: expected lines"},
      {"version: 1\nrefs:\n  A: SECRET: x\n", "f:3:12: a colon"},
      {"version: 1\nrefs:\n  A: \"SECRET\n", "f:3:6: a quoted string"},
      {"version: 1\nrefs:\n  A: SECRET\n  A: SECRET\n", "f:4:3: a duplicate key"},
      {"version: 1\nrecords:\n  a/b: {kind: SECRET}\n", "f:3:8: a record is a map"},
      {"version: 1\nrecords:\n  SECRET: {kind: api-key}\n", "f:3:3: a record's name"},
      {"version: 2\n", "f:1:10: only `version: 1`"},
      {"refs:\n  A: SECRET\n", "f:1:1: `version: 1` is missing"},
      {"- SECRET\n", "f:1:1: expected lines"}};
  for (const auto& [text, beginning] : cases) {
    const std::string reason = test::entries_in(text).error().reason;
    BOOST_CHECK_MESSAGE(reason.starts_with(beginning), reason);
    BOOST_CHECK_MESSAGE(reason.find("SECRET") == std::string::npos, reason);
  }
}

BOOST_AUTO_TEST_CASE(only_what_other_programs_can_read_may_be_set) {
  const auto grant = [](Value payload) {
    return bh::map({{"kind", "grant"}, {"payload", std::move(payload)}});
  };
  BOOST_CHECK(credentials::check_value("a/b", grant(nullptr)));
  for (const Value& bad : {Value(""), Value(1), Value("\xFF"), bh::map()}) {
    BOOST_CHECK_EQUAL(credentials::check_value("A", bad).status(), BH_ERROR_ARGUMENT);
  }
  for (const Value& bad :
       {Value("text"), grant(NAN), grant(Value::from_bytes("x")), grant(1).add("extra", 1),
        grant(bh::map({{"k", 1}, {"k", 2}})), bh::map({{"kind", "api-key"}, {"key", nullptr}}),
        bh::map({{"kind", "api-key"}, {"env", bh::map({{"1", "x"}})}})}) {
    BOOST_CHECK_EQUAL(credentials::check_value("a/b", bad).status(), BH_ERROR_ARGUMENT);
  }
  for (const char* bad : {"", "1A", "a-b", "A/b", "a/", "a/b/c"}) {
    BOOST_CHECK_MESSAGE(!credentials::check_name(bad), bad);
  }
}

BOOST_AUTO_TEST_CASE(finds_the_secrets_in_a_record) {
  const Value payload = bh::map({{"token_type", "Bearer"},
                                 {"scopes", bh::list({"read"})},
                                 {"password", "hunter2"},
                                 {"other", "a long random text"}});
  const Value record = bh::map({{"kind", "grant"}, {"payload", payload}});
  const std::vector<std::string_view> expected = {"hunter2", "a long random text"};
  BOOST_CHECK(credentials::secrets_in(record) == expected);
  BOOST_CHECK_EQUAL(credentials::secrets_in(Value("short\n")).at(0).size(), 5);
}

BOOST_AUTO_TEST_CASE(access_follows_the_callers_rule) {
  using credentials::Right;
  const auto access = credentials::Access::from_config(
      parse_yaml("a: {read: [X_*], write: [a/*, Y]}\n'*': {read: [Z]}", "f")->value);
  BOOST_CHECK(access->allows({"a"}, Right::read, "X_1"));
  BOOST_CHECK(!access->allows({"a"}, Right::write, "X_1"));
  BOOST_CHECK(access->allows({"a"}, Right::read, "a/b"));
  BOOST_CHECK(!access->allows({"a"}, Right::read, "Y2"));
  BOOST_CHECK(!access->allows({"a"}, Right::read, "Z"));
  BOOST_CHECK(access->allows({"b"}, Right::read, "Z"));
  BOOST_CHECK(!access->allows({"b"}, Right::read, "X_1"));
  BOOST_CHECK(access->allows({"@host"}, Right::write, "X_1"));
  for (const char* bad : {"[a]", "a: [X]", "a: {reed: [X]}", "a: {read: X}", "a: {read: ['*X']}"}) {
    BOOST_CHECK_EQUAL(credentials::Access::from_config(parse_yaml(bad, "f")->value).status(),
                      BH_ERROR_CONFIG);
  }
}

BOOST_AUTO_TEST_CASE(a_caller_in_a_sandbox_has_only_the_rule_under_its_id) {
  using credentials::Right;
  BOOST_CHECK(credentials::Access().allows({"a"}, Right::write, "X"));
  BOOST_CHECK(!credentials::Access().allows({"a", true}, Right::read, "X"));
  const auto access = credentials::Access::from_config(
      parse_yaml("a: {read: [X]}\n'*': {write: ['*']}", "f")->value);
  BOOST_CHECK(access->allows({"a", true}, Right::read, "X"));
  BOOST_CHECK(!access->allows({"a", true}, Right::read, "Y"));
  BOOST_CHECK(!access->allows({"b", true}, Right::read, "X"));
}

BOOST_AUTO_TEST_CASE(an_empty_rule_grants_nothing) {
  for (const char* const rules :
       {"", "{}", "{a: , '*': {read: [X]}}", "{a: {read: }, '*': {read: [X]}}"}) {
    const auto access = credentials::Access::from_config(parse_yaml(rules, "f")->value);
    BOOST_CHECK_MESSAGE(!access->allows({"a"}, credentials::Right::read, "X"), rules);
  }
}

BOOST_AUTO_TEST_SUITE_END()
