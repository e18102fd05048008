// Any text is a session's id, and no such record is left out.
#include <boost/test/unit_test.hpp>

#include "sessions/session_host.hpp"
#include "support/platform.hpp"

using namespace bulkhead;
using namespace bulkhead::test;

namespace {

struct OddId {
  std::string id;
  std::string as_json_key;
  std::string in_store; // as dsh names it
};

const std::vector<OddId>& odd_ids() {
  static const std::vector<OddId> all{
      {"chat:42", "chat:42", "chat~003A42"},
      {"v1.2", "v1.2", "v1.2"},
      {"../up", R"(..\/up)", "..~002Fup"},
      {"..", "..", "~002E~002E"},
      {"a~003A \"b\"\n", R"(a~003A \"b\"\n)", "a~007E003A~0020~0022b~0022~000A"},
      {"\xC3\xA9\xF0\x9F\x98\x80", "\xC3\xA9\\ud83d\\ude00", "~00E9~D83D~DE00"},
      {"\xED\xA0\xBD", R"(\ud83d)", "~D83D"},
      {"log.jsonl", "log.jsonl", "log.jsonl"}};
  return all;
}

struct OddHome : SessionHome {
  void write_older_layout(const std::vector<std::string>& keys) const {
    std::string text = R"({"unit": {"version": 7}, "tables": {"sessions": {)";
    for (std::size_t index = 0; index < keys.size(); ++index) {
      text.append(index != 0 ? ", \"" : "\"")
          .append(keys[index])
          .append(R"(": {"identity": {"createdAt": )")
          .append(std::to_string(100 - index))
          .append("}}");
    }
    write_file(single_file(), text + "}}}");
    make_old(single_file());
  }
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(session_ids, OddHome)

BOOST_AUTO_TEST_CASE(each_is_served_and_matched_before_and_after_the_unpacking) {
  std::vector<std::string> keys;
  std::string all;
  for (const OddId& odd : odd_ids()) {
    keys.push_back(odd.as_json_key);
    add_session(odd.in_store);
    all.append(all.empty() ? "" : " ").append(odd.id);
  }
  keys.emplace_back("gone:1");
  write_older_layout(keys);
  const auto check_all = [&](const SessionHost& host) {
    BOOST_CHECK_EQUAL(host.ids(), all);
    BOOST_CHECK_EQUAL(host.entry()["state"].string(), "active");
    for (const OddId& odd : odd_ids()) {
      BOOST_CHECK_MESSAGE(host.get(odd.id), odd.in_store);
    }
  };
  {
    const SessionHost host(*this);
    check_all(host);
    BOOST_CHECK((*host.call("prune", bh::map({{"dry_run", true}})))["ids"] == bh::list({"gone:1"}));
    host.remove("gone:1").check();
  }
  BOOST_CHECK(exists(file_of("chat~003A42")) && exists(file_of("~002E.~002Fup")));
  const SessionHost host(*this);
  check_all(host);
}

BOOST_AUTO_TEST_CASE(an_orphan_goes_to_the_trash_and_back_under_its_id) {
  fill(1, 1);
  const SessionHost host(*this);
  host.put("gone:1", session_record("x", 5)).check();
  host.until([&] { return host.changed.contains("gone:1"); });
  make_old(file_of("gone~003A1"));
  BOOST_CHECK((*host.call("prune"))["ids"] == bh::list({"gone:1"}));
  BOOST_CHECK((*host.call("restore"))["ids"] == bh::list({"gone:1"}));
  BOOST_CHECK(*host.get("gone:1") == session_record("x", 5));
  BOOST_CHECK(host.remove("gone:1") && names_of(records()).size() == 1);
}

BOOST_AUTO_TEST_CASE(a_file_that_dsh_named_by_the_id_as_it_is_counts_too) {
  add_record("a@b", 2);
  add_record("c@d", 1);
  add_record("c~0040d", 3);
  add_record("a1 (copy)");
  add_record("._a1");
  add_session("a~0040b");
  const SessionHost host(*this);
  BOOST_CHECK_EQUAL(host.ids(true), "c@d a@b");
  BOOST_CHECK_EQUAL(host.count("orphans"), 1);
  BOOST_CHECK(*host.get("a@b") == session_record("a@b", 2));
  host.put("a@b", session_record("new", 2)).check();
  host.remove("c@d").check();
  BOOST_CHECK(names_of(records()) ==
              (std::set<std::string>{"._a1.json", "a1 (copy).json", "a@b.json"}));
  BOOST_CHECK_EQUAL(host.ids(true), "a@b");
}

BOOST_AUTO_TEST_CASE(an_id_that_no_file_can_have_is_told_of_and_stops_the_unpacking) {
  write_older_layout({"a", std::string(60, ':')});
  const SessionHost host(*this);
  BOOST_CHECK_EQUAL(host.entry()["state"].string(), "degraded");
  BOOST_CHECK(
      contains(host.put("b", session_record("b", 1)).error().reason, "cannot be a file's name"));
  BOOST_CHECK(host.get("a") && !exists(records()));
}

BOOST_AUTO_TEST_SUITE_END()
