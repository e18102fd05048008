#include <boost/test/unit_test.hpp>

#include <filesystem>

#include "fs/file_faults.hpp"
#include "sessions/session_host.hpp"
#include "support/platform.hpp"

using namespace bulkhead;
using namespace bulkhead::test;

BOOST_FIXTURE_TEST_SUITE(session_service, SessionHome)

BOOST_AUTO_TEST_CASE(a_cursor_survives_changes_and_a_restart) {
  fill(6, 6);
  Value cursor;
  {
    SessionHost host(*this);
    cursor = (*host.call("list", bh::map({{"limit", 2}})))["next"];
    host.remove("r4").check();
    host.put("newest", session_record("newest", 99)).check();
  }
  const Value page = *SessionHost(*this).call("list", bh::map({{"limit", 5}, {"cursor", cursor}}));
  BOOST_CHECK_EQUAL(page["sessions"].at(0)["id"].string(), "r3");
  BOOST_CHECK_EQUAL(page["sessions"].at(4)["id"].string(), "r4"); // a session without a record
  BOOST_CHECK(page["next"].is_null());
}

BOOST_AUTO_TEST_CASE(put_writes_the_file_that_the_other_program_would) {
  SessionHost host(*this);
  const Value record = session_record("cut \xED\xA0\xBD", 5);
  host.put("a", record).check();
  BOOST_CHECK(read_file(file_of("a")).starts_with("{\n  \"version\": 7,\n  \"record\": {\n"));
  BOOST_CHECK(read_file(file_of("a")).ends_with("\"cut \\ud83d\"\n      }\n    }\n  }\n}\n"));
  BOOST_CHECK(*host.get("a") == record);
  BOOST_CHECK_EQUAL(host.ids(), "a");

  host.remove("a").check();
  BOOST_CHECK(names_of(records()).empty());
  BOOST_CHECK_EQUAL(host.get("a").status(), BH_ERROR_NOT_FOUND);
  BOOST_CHECK_EQUAL(host.remove("a").status(), BH_ERROR_NOT_FOUND);
}

BOOST_AUTO_TEST_CASE(a_put_that_fails_leaves_the_old_record_and_nothing_else) {
  fill(1, 0);
  SessionHost host(*this);
  for (const std::string_view failing : {"write", "flush", "rename"}) {
    const FileFaults full(
        [&](std::string_view call, std::string_view) { return call == failing ? ENOSPC : 0; });
    BOOST_CHECK_EQUAL(host.put("r0", session_record("new", 2)).status(), BH_ERROR_NO_SPACE);
    BOOST_CHECK(*host.get("r0") == session_record("r0", 0));
    BOOST_CHECK_EQUAL(names_of(records()).size(), 1U);
  }
}

BOOST_AUTO_TEST_CASE(bad_calls_are_refused) {
  SessionHost host(*this);
  for (const std::string& id : {std::string(), std::string(41, ':'), std::string("\xFF"),
                                std::string(201, 'a'), std::string("bulkhead-placeholder")}) {
    BOOST_CHECK_EQUAL(host.put(id, session_record("x", 1)).status(), BH_ERROR_ARGUMENT);
  }
  BOOST_CHECK_EQUAL(host.put("a", bh::map({{"version", 7}})).status(), BH_ERROR_ARGUMENT);
  BOOST_CHECK_EQUAL(host.put("a", session_record(std::string(32 << 20, 'x'), 1)).status(),
                    BH_ERROR_TOO_LARGE);
  BOOST_CHECK_EQUAL(host.call("list", bh::map({{"limit", 0}})).status(), BH_ERROR_ARGUMENT);
  BOOST_CHECK_EQUAL(host.call("list", bh::map({{"cursor", "x"}})).status(), BH_ERROR_ARGUMENT);
  BOOST_CHECK_EQUAL(host.call("prune", bh::map({{"dryrun", true}})).status(), BH_ERROR_ARGUMENT);
  BOOST_CHECK_EQUAL(host.call("restore", bh::map({{"ids", bh::list()}})).status(),
                    BH_ERROR_ARGUMENT);
  BOOST_CHECK_EQUAL(host.call("drop").status(), BH_ERROR_UNSUPPORTED);
  BOOST_CHECK(!exists(records()));
}

BOOST_AUTO_TEST_CASE(changes_by_another_process_show_up_as_rows_and_events) {
  fill(3, 1);
  for (const int limit : {64, 2, 1}) { // with one slot there is no room for a watch
    SessionHost host(*this, bh::map({{"poll_ms", 5}, {"recheck_ms", 3'600'000}}),
                     bh::map({{"reserve", 1}, {"limit", limit}}));
    const auto shows = [&](const std::string& id) {
      host.until([&] { return host.changed.contains(id) && host.list() == fresh_list(); });
      host.changed.clear();
    };
    add_record("added", 9);
    shows("added");
    write_file(file_of("added"), "{");
    shows("added");
    BOOST_CHECK_EQUAL(host.entry()["state"].string(), "degraded");
    remove_file(file_of("added"));
    shows("added");
    BOOST_CHECK_EQUAL(host.entry()["state"].string(), "active");
    add_session("r2");
    shows("r2");
    remove_file(store() + "/project/r2");
    shows("r2");
  }
}

BOOST_AUTO_TEST_CASE(follows_a_directory_that_appears_or_is_swapped) {
  SessionHost host(*this, bh::map({{"poll_ms", 5}, {"recheck_ms", 3'600'000}}));
  for (const char* moved : {"storages", "storages/session_projcache/sessions", "storages"}) {
    add_record("first");
    host.until([&] { return host.ids() == "first"; });
    add_record("second", 2);
    host.until([&] { return host.ids() == "second first"; });
    std::filesystem::remove_all(*this / "aside");
    std::filesystem::rename(*this / moved, *this / "aside");
  }
  host.until([&] { return host.ids().empty(); });
  BOOST_CHECK(host.list() == fresh_list());
}

BOOST_AUTO_TEST_CASE(a_recheck_sees_what_a_watch_cannot,
                     *posix_only("Wine 8 cannot make symbolic links")) {
  fill(1, 0);
  write_file(*this / "target", write_json(session_record("before", 5)));
  std::filesystem::create_symlink(*this / "target", file_of("linked"));
  SessionHost host(*this, bh::map({{"poll_ms", 5}, {"recheck_ms", 20}}));
  for (const char* title : {"second", "third", "fourth"}) {
    write_file(*this / "target", write_json(session_record(title, 5)));
    host.until([&] { return host.list() == fresh_list(); });
    BOOST_CHECK_EQUAL(host.list()["sessions"].at(0)["title"].string(), title);
  }
}

BOOST_AUTO_TEST_SUITE_END()
