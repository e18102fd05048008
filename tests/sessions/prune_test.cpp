#include <boost/test/unit_test.hpp>

#include <filesystem>
#include <fstream>

#include "fs/file_faults.hpp"
#include "sessions/session_host.hpp"
#include "support/platform.hpp"

using namespace bulkhead;
using namespace bulkhead::test;

BOOST_FIXTURE_TEST_SUITE(session_prune, SessionHome)

BOOST_AUTO_TEST_CASE(moves_old_orphans_to_the_trash_and_back) {
  fill(5, 2);
  write_file(file_of("young"), write_json(session_record("young", 9)));
  write_file(file_of("bad"), "{");
  make_old(file_of("bad"));
  SessionHost host(*this);
  const Value before = host.list();

  const Value rehearsal = *host.call("prune", bh::map({{"dry_run", true}}));
  BOOST_CHECK(rehearsal["ids"] == bh::list({"r2", "r3", "r4"}));
  BOOST_CHECK(fresh_list() == before && !exists(trash()));

  const Value pruned = *host.call("prune");
  BOOST_CHECK_EQUAL(pruned["pruned"].integer_or(0), 3);
  BOOST_CHECK_EQUAL(pruned["spared"].integer_or(0), 1);
  BOOST_CHECK_EQUAL(host.ids(true), "young r1 r0");
  BOOST_CHECK(host.list() == fresh_list());

  host.call("restore", bh::map({{"ids", bh::list({"r3"})}})).check();
  BOOST_CHECK_EQUAL(host.ids(true), "young r3 r1 r0");
  BOOST_CHECK_EQUAL(host.call("restore", bh::map({{"ids", bh::list({"r3"})}})).status(),
                    BH_ERROR_NOT_FOUND);
  BOOST_CHECK_EQUAL((*host.call("restore"))["restored"].integer_or(0), 2);
  BOOST_CHECK(host.list() == before && names_of(trash()).empty());
}

BOOST_AUTO_TEST_CASE(restoring_never_overwrites_a_newer_record) {
  fill(2, 1);
  SessionHost host(*this);
  host.call("prune").check();
  host.put("r1", session_record("newer", 5)).check();
  BOOST_CHECK_EQUAL((*host.call("restore"))["skipped"].integer_or(0), 1);
  BOOST_CHECK(*host.get("r1") == session_record("newer", 5));
  BOOST_CHECK(names_of(trash()).contains("r1.json"));
}

BOOST_AUTO_TEST_CASE(pruning_never_overwrites_what_the_trash_has) {
  add_session("live");
  const std::string longest(250, 'x');
  for (int round = 0; round < 4; ++round) {
    const FileFaults apart([&](std::string_view call, std::string_view path) {
      return round % 2 == 1 && call == "rename" && contains(path, "projcache") ? EXDEV : 0;
    });
    add_record("a", round);
    add_record(longest, round);
    BOOST_CHECK_EQUAL((*SessionHost(*this).call("prune"))["pruned"].integer_or(0), 2);
  }
  int round = 0;
  for (const char* const name : {"/a.json.bak.1", "/a.json.bak.2", "/a.json.bak.3", "/a.json"}) {
    BOOST_CHECK(*parse_json(read_file(trash() + name)) == session_record("a", round++));
  }
  BOOST_CHECK(*parse_json(read_file(trash() + "/bak.1/" + longest + ".json")) ==
              session_record(longest, 0));
}

BOOST_AUTO_TEST_CASE(nor_does_a_copy_overwrite_a_record_that_appears_meanwhile) {
  fill(2, 1);
  SessionHost host(*this, bh::map({{"watch", false}}));
  host.call("prune").check();
  const FileFaults apart([&](std::string_view call, std::string_view path) {
    if (call == "open" && contains(path, "/moving.") && !exists(file_of("r1"))) {
      std::ofstream(file_of("r1")) << write_json(session_record("newer", 5));
    }
    return call == "rename" && contains(path, "trash") ? EXDEV : 0;
  });
  BOOST_CHECK_EQUAL((*host.call("restore"))["skipped"].integer_or(0), 1);
  BOOST_CHECK(*host.get("r1") == session_record("newer", 5));
  BOOST_CHECK(names_of(trash()).contains("r1.json") && names_of(records()).size() == 2);
}

BOOST_AUTO_TEST_CASE(with_the_store_turned_off_no_record_is_an_orphan) {
  fill(3, 1);
  for (const Value& off : {Value(), Value(false)}) {
    SessionHost host(*this, bh::map({{"store", off}}));
    BOOST_CHECK_EQUAL(host.ids(false), "r2 r1 r0");
    BOOST_CHECK(!host.call("prune"));
  }
}

BOOST_AUTO_TEST_CASE(refuses_a_store_that_is_missing_empty_or_partly_unreadable) {
  fill(3, 0);
  SessionHost host(*this);
  const Value force = bh::map({{"force", true}});
  BOOST_CHECK_EQUAL(host.call("prune", force).status(), BH_ERROR_STATE);

  std::filesystem::create_directories(store() + "/project");
  BOOST_CHECK_EQUAL(host.call("prune").status(), BH_ERROR_STATE);

  if (has_links) {
    std::filesystem::create_symlink("/nowhere/unmounted", store() + "/away");
    BOOST_CHECK_EQUAL(host.call("prune", force).status(), BH_ERROR_STATE);
    BOOST_CHECK_EQUAL(host.count("orphans"), 0);
    BOOST_CHECK_EQUAL(host.entry()["state"].string(), "degraded");
    std::filesystem::remove(store() + "/away");
  }
  {
    const FileFaults denied([](std::string_view call, std::string_view path) {
      return call == "open" && path.ends_with("/project") ? EACCES : 0;
    });
    BOOST_CHECK_EQUAL(host.call("prune", force).status(), BH_ERROR_STATE);
  }
  BOOST_CHECK_EQUAL(names_of(records()).size(), 3U);
  BOOST_CHECK_EQUAL((*host.call("prune", force))["pruned"].integer_or(0), 3);
}

BOOST_AUTO_TEST_CASE(looks_at_the_store_afresh) {
  fill(3, 1);
  SessionHost host(*this, bh::map({{"watch", false}}));
  add_session("r2");
  BOOST_CHECK((*host.call("prune"))["ids"] == bh::list({"r1"}));
}

BOOST_AUTO_TEST_CASE(the_trash_may_be_on_another_file_system) {
  fill(3, 1);
  const FileFaults apart([](std::string_view call, std::string_view path) {
    return call == "rename" && path.ends_with(".json") ? EXDEV : 0;
  });
  SessionHost host(*this);
  const Value before = host.list();
  host.call("prune").check();
  BOOST_CHECK_EQUAL(host.ids(true), "r0");
  host.call("restore").check();
  BOOST_CHECK(fresh_list() == before && names_of(trash()).empty());
}

BOOST_AUTO_TEST_CASE(automatic_pruning_is_opt_in_and_reported) {
  fill(4, 1);
  BOOST_CHECK_EQUAL(SessionHost(*this).count("loaded"), 4);
  SessionHost host(*this, bh::map({{"auto_prune", true}}));
  BOOST_CHECK_EQUAL(host.ids(true), "r0");
  BOOST_CHECK(write_json(host.report()["events"]).find("moved 3 orphans") != std::string::npos);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_SUITE(session_single_file, SessionHome)

BOOST_AUTO_TEST_CASE(counts_only_while_the_directory_has_no_json_file) {
  fill_single_file(3000); // several chunks
  write_file(records() + "/stray.tmp", "");
  SessionHost host(*this, bh::map({{"poll_ms", 5}}));
  BOOST_CHECK_EQUAL(host.count("loaded"), 3000);
  BOOST_CHECK((*host.get("r2999"))["record"] == session_record("r2999", 2999)["record"]);
  BOOST_CHECK_EQUAL((*host.get("r0"))["version"].integer_or(0), 6);
  BOOST_CHECK_EQUAL(host.get("r3000").status(), BH_ERROR_NOT_FOUND);

  add_record("own");
  host.until([&] { return host.count("loaded") == 1; });
  BOOST_CHECK_EQUAL(host.get("r0").status(), BH_ERROR_NOT_FOUND);
  remove_file(file_of("own"));
  host.until([&] { return host.count("loaded") == 3000; });
}

BOOST_AUTO_TEST_CASE(its_stamp_may_come_last_and_its_records_are_judged_alone) {
  write_file(single_file(), R"({"tables": {"other": {"x": 1}, "sessions": {
    "good": {"identity": {"createdAt": 1}}, "bad": {"identity": tru}}}, "unit": {"version": 4}})");
  SessionHost host(*this);
  BOOST_CHECK_EQUAL(host.ids(), "good");
  BOOST_CHECK_EQUAL(host.count("corrupt"), 1);
}

BOOST_AUTO_TEST_CASE(one_that_is_cut_off_is_served_up_to_the_cut_and_blocks_writes) {
  fill_single_file(10);
  std::filesystem::resize_file(single_file(), read_file(single_file()).find("\"r3\"") + 30);
  SessionHost host(*this);
  BOOST_CHECK_EQUAL(host.ids(), "r2 r1 r0");
  BOOST_CHECK(!host.list()["complete"].bool_or(true));
  BOOST_CHECK_EQUAL(host.entry()["state"].string(), "degraded");
  BOOST_CHECK_EQUAL(host.put("new", session_record("new", 1)).status(), BH_ERROR_CORRUPT);
  BOOST_CHECK(names_of(*this / "storages/session_projcache").empty());
}

BOOST_AUTO_TEST_CASE(a_write_hides_none_of_its_records_and_leaves_it_unchanged) {
  fill_single_file(3);
  write_file(records() + "/r0.json.bak.1", "kept");
  const std::string original = read_file(single_file());
  SessionHost host(*this, bh::map(), bh::map({{"reserve", 1}, {"limit", 1}}));
  BOOST_CHECK_EQUAL(host.remove("absent").status(), BH_ERROR_NOT_FOUND);
  BOOST_CHECK_EQUAL(names_of(records()).size(), 1U);

  host.put("new", session_record("new", 9)).check();
  BOOST_CHECK_EQUAL(host.ids(), "new r2 r1 r0");
  BOOST_CHECK(SessionHost(*this).list() == fresh_list());
  BOOST_CHECK_EQUAL(read_file(records() + "/r0.json.bak.1"), "kept");
  BOOST_CHECK_EQUAL(read_file(single_file()), original);
}

BOOST_AUTO_TEST_CASE(removing_the_last_record_does_not_revive_it) {
  fill_single_file(3);
  add_record("last");
  std::filesystem::create_directories(store());
  SessionHost(*this).call("prune", bh::map({{"force", true}})).check();
  BOOST_CHECK_EQUAL(SessionHost(*this).ids(true), "");

  SessionHost(*this).call("restore").check();
  std::filesystem::remove(file_of("bulkhead-placeholder"));
  SessionHost(*this).remove("last").check();
  BOOST_CHECK_EQUAL(SessionHost(*this).ids(true), "");
}

BOOST_AUTO_TEST_CASE(a_prune_killed_at_any_call_loses_and_revives_nothing) {
  for (const bool only_single_file : {true, false}) {
    bool killed = true;
    for (int calls = 0; killed; ++calls) {
      const SessionHome home;
      home.fill_single_file(only_single_file ? 2 : 3);
      home.fill(only_single_file ? 0 : 2, 0);
      write_file(home.records() + "/stray.tmp", "");
      home.add_session("other");
      killed = killed_after(calls, [&] { SessionHost(home).call("prune").check(); });

      SessionHost host(home);
      BOOST_REQUIRE_EQUAL(host.count("loaded") + names_of(home.trash()).size(), 2U);
      BOOST_REQUIRE(killed || host.count("loaded") == 0);
      host.call("restore").check();
      BOOST_REQUIRE_EQUAL(host.ids(true), "r1 r0 other");
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()
