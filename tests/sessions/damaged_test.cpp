// Moving corrupt records to the trash, and back.
#include <boost/test/unit_test.hpp>

#include "sessions/session_host.hpp"

using namespace bulkhead;
using namespace bulkhead::test;

namespace {

Value prune_damaged(const SessionHost& host, bool dry_run = false) {
  return *host.call("prune", bh::map({{"damaged", true}, {"dry_run", dry_run}}));
}

} // namespace

BOOST_FIXTURE_TEST_SUITE(damaged_sessions, SessionHome)

BOOST_AUTO_TEST_CASE(all_corrupt_records_move_and_no_others) {
  fill(2, 0);
  write_file(file_of("newer"), write_json(session_record("newer", 1).set("version", 99)));
  for (int number = 0; number < 30; ++number) { // more than the report names
    write_file(file_of("torn" + std::to_string(number)), "{\"vers");
  }
  const SessionHost host(*this, bh::map({{"watch", false}}));
  BOOST_CHECK_EQUAL(prune_damaged(host, true)["pruned"].integer_or(0), 30);
  BOOST_CHECK(!exists(trash()));

  add_record("torn0"); // repaired behind the plugin's back
  const Value reply = prune_damaged(host);
  BOOST_CHECK(reply["pruned"].integer_or(0) == 29 && reply["spared"].integer_or(0) == 1);
  BOOST_CHECK(names_of(records()) ==
              std::set<std::string>({"newer.json", "r0.json", "r1.json", "torn0.json"}));
  BOOST_CHECK_EQUAL(host.count("corrupt"), 0);

  host.call("restore").check();
  BOOST_CHECK_EQUAL(host.count("corrupt"), 29);
  BOOST_CHECK_EQUAL(read_file(file_of("torn1")), "{\"vers");
}

BOOST_AUTO_TEST_CASE(an_earlier_record_in_the_trash_is_kept) {
  write_file(trash() + "/a.json", "whole");
  for (const char* torn : {"first", "second"}) {
    write_file(file_of("a"), torn);
    prune_damaged(SessionHost(*this));
  }
  BOOST_CHECK_EQUAL(read_file(trash() + "/a.json.bak.1"), "whole");
  BOOST_CHECK_EQUAL(read_file(trash() + "/a.json.bak.2"), "first");
  BOOST_CHECK_EQUAL(read_file(trash() + "/a.json"), "second");
}

BOOST_AUTO_TEST_CASE(those_of_the_single_file_move_too_and_do_not_come_back) {
  write_file(single_file(),
             R"({"unit": {"version": 7}, "tables": {"sessions": {"bad": {"a": tru}}}})");
  BOOST_CHECK_EQUAL(prune_damaged(SessionHost(*this))["pruned"].integer_or(0), 1);
  BOOST_CHECK_EQUAL(SessionHost(*this).entry()["state"].string(), "active");
  BOOST_CHECK(contains(read_file(trash() + "/bad.json"), "tru"));
}

BOOST_AUTO_TEST_CASE(what_cannot_come_through_whole_is_an_error_and_no_damage) {
  fill(2, 2);
  for (const auto& [id, number] : {std::pair("r0", "18446744073709551615"), {"r1", "1e19"}}) {
    write_file(file_of(id), R"({"version": 7, "record": {"identity": {"createdAt": )" +
                                std::string(number) + "}}}");
  }
  SessionHost host(*this);
  BOOST_CHECK_EQUAL(host.count("unreadable"), 1U);
  BOOST_CHECK_EQUAL(host.count("loaded"), 1U);
  BOOST_CHECK(contains(host.get("r0").error().reason, "does not fit 64 bits"));
  BOOST_CHECK(
      contains(host.put("r2", session_record("caf\xE9", 1)).error().reason, "is not UTF-8"));
  BOOST_CHECK(!exists(file_of("r2")));
}

BOOST_AUTO_TEST_SUITE_END()
