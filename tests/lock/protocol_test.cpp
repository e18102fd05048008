#include "lock/fixture.hpp"

#include <fstream>
#include <thread>

#include "lock/inspect.hpp"
#include "support/platform.hpp"

using namespace bulkhead;
using namespace bulkhead::test;
using namespace std::chrono_literals;

BOOST_FIXTURE_TEST_SUITE(lock_protocol, LockedFile)

BOOST_AUTO_TEST_CASE(the_marker_holds_our_pid_for_as_long_as_we_hold_the_lock) {
  {
    const auto lock = attempt();
    BOOST_CHECK_EQUAL(read_file(marker), own_pid_line());
    BOOST_CHECK(is_private(marker));
    const Error busy = attempt().error();
    BOOST_CHECK(busy.status == BH_ERROR_BUSY && busy.retryable);
    BOOST_CHECK(contains(busy.reason, "is held by process " + std::to_string(os::raw::own_pid())));
  }
  BOOST_CHECK_EQUAL(names(), "f.guard");
  BOOST_CHECK(attempt() && recovered.empty());
}

BOOST_AUTO_TEST_CASE(a_dead_holder_is_recovered_at_once_and_its_temporary_file_cleared) {
  leave_dead_holder();
  write_file(lock::scratch_of(file), "secret");
  BOOST_CHECK(attempt());
  BOOST_CHECK(contains(recovered.at(0), "which has ended"));
  BOOST_CHECK_EQUAL(names(), "f.guard");
}

BOOST_AUTO_TEST_CASE(a_live_stranger_keeps_its_lock_even_right_after_ours) {
  BOOST_CHECK(attempt());
  write_file(marker, own_pid_line()); // likely the same inode, size and second as our last marker
  BOOST_CHECK(
      contains(attempt().error().reason, on_windows ? "(test-files.exe), " : "(test-files), "));
  BOOST_CHECK_EQUAL(names(), "f.guard f.lock");
}

BOOST_AUTO_TEST_CASE(a_marker_older_than_the_process_with_its_pid_is_recovered) {
  write_aged(marker, own_pid_line(), 86400);
  BOOST_CHECK(attempt());
  BOOST_CHECK(contains(recovered.at(0), "whose PID a newer process has now"));
}

BOOST_AUTO_TEST_CASE(an_empty_or_garbled_marker_is_recovered_after_the_grace) {
  write_aged(marker, "", 7 * 86400 + 60);
  BOOST_CHECK(attempt());
  BOOST_CHECK_EQUAL(recovered.at(0), "removed an empty f.lock, 7 days old");

  write_aged(marker, std::string(5000, '\0'), 10);
  BOOST_CHECK_EQUAL(attempt({.grace = 1h}).status(), BH_ERROR_BUSY);
  BOOST_CHECK(attempt());
}

BOOST_AUTO_TEST_CASE(an_empty_marker_from_the_future_is_recovered_by_watching_it) {
  write_aged(marker, "", -3600);
  lock::Contender contender(file, {.grace = 20ms});
  BOOST_CHECK_EQUAL(contender.attempt().status(), BH_ERROR_BUSY);
  std::this_thread::sleep_for(25ms);
  BOOST_CHECK(contender.attempt());
}

BOOST_AUTO_TEST_CASE(an_empty_marker_that_its_writer_has_open_is_respected) {
  write_aged(marker, "", 3600);
  const std::ofstream writer(marker, std::ios::app);
  BOOST_CHECK(contains(attempt().error().reason, "its writer still has it open"));
}

BOOST_AUTO_TEST_CASE(a_claim_in_the_way_is_judged_like_a_marker) {
  const std::string dead = dead_pid_line();
  const std::string claim = lock::claim_of(file, dead);
  write_file(marker, dead);
  write_file(claim, own_pid_line());
  BOOST_CHECK_EQUAL(attempt().status(), BH_ERROR_BUSY);
  for (const std::string& stranded : {dead, std::string("bulkhead\n"), std::string()}) {
    write_file(marker, dead);
    write_aged(claim, stranded, stranded.empty() ? 10 : 0);
    BOOST_CHECK(attempt());
    BOOST_CHECK_EQUAL(recovered.size(), 2);
    BOOST_CHECK_EQUAL(names(), "f.guard");
  }
}

BOOST_AUTO_TEST_CASE(release_leaves_a_marker_that_is_not_ours) {
  {
    const auto lock = attempt();
    os::raw::remove(marker).check();
    write_file(marker, own_pid_line());
  }
  BOOST_CHECK(exists(marker));
}

BOOST_AUTO_TEST_CASE(tidying_removes_only_what_writers_left) {
  for (const char* name :
       {"f.0123456789ab.tmp", "f.guard.tmp", "f.notes.tmp", "f.bak", "ff.0123456789ab.tmp"}) {
    write_file(directory / name, "secret");
  }
  write_file(lock::claim_of(file, "1\n"), "bulkhead\n");
  BOOST_CHECK_EQUAL((*lock::inspect(file, 1s))["leftovers"].size(), 3);
  BOOST_CHECK(attempt({.tidy = true}));
  BOOST_CHECK_EQUAL(names(), "f.bak f.guard f.notes.tmp ff.0123456789ab.tmp");
}

BOOST_AUTO_TEST_CASE(inspecting_changes_nothing) {
  const auto state = [this] { return std::string((*lock::inspect(file, 1s))["state"].string()); };
  BOOST_CHECK_EQUAL(state(), "free");
  BOOST_CHECK_EQUAL(names(), "");
  leave_dead_holder();
  BOOST_CHECK_EQUAL(state(), "stale");
  BOOST_CHECK_EQUAL(names(), "f.guard f.lock");
  const auto lock = attempt();
  BOOST_CHECK_EQUAL(state(), "held");
  BOOST_CHECK_EQUAL((*lock::inspect(file, 1s))["pid"].integer_or(0), os::raw::own_pid());
}

BOOST_AUTO_TEST_CASE(a_file_with_data_in_the_markers_place_is_left_as_it_is) {
  for (const std::string& data :
       {std::string("GEM\n  specs:\n"), std::string("{}"), std::string("a = 1\n"),
        dead_pid_line() + "host\n", std::string(33, 'x'), std::string(70'000, '\0') + "x"}) {
    write_aged(marker, data, 7 * 86400);
    BOOST_CHECK(contains(attempt({.tidy = true}).error().reason, "f.lock holds data"));
    BOOST_CHECK((*lock::inspect(file, 1s))["holds_data"].bool_or(false));
    BOOST_CHECK(read_file(marker) == data);
    BOOST_CHECK_EQUAL(names(), "f.guard f.lock");
  }
}

BOOST_AUTO_TEST_CASE(a_marker_that_may_be_a_note_is_recovered_and_its_content_kept) {
  for (const std::string scrap : {"1.2.3\n", "garbage", "\xFF\xFE{\x01", "garbage"}) {
    write_aged(marker, scrap, 10);
    BOOST_CHECK(attempt({.tidy = true}));
    BOOST_CHECK(contains(recovered.at(0), "kept its content as f.lock.kept-"));
    BOOST_CHECK_EQUAL(read_file(lock::copy_of_marker(file, scrap)), scrap);
  }
  write_file(lock::copy_of_marker(file, "other"), "something else");
  write_aged(marker, "other", 10);
  BOOST_CHECK(!attempt() && read_file(marker) == "other");
}

BOOST_AUTO_TEST_CASE(data_that_was_written_over_our_marker_outlasts_the_lock) {
  {
    const auto lock = attempt();
    os::raw::remove(marker).check();
    write_aged(marker, "GEM\n  specs:\n", 10);
  }
  BOOST_CHECK(!attempt() && read_file(marker) == "GEM\n  specs:\n");
}

BOOST_AUTO_TEST_CASE(a_file_with_data_in_the_guards_place_is_left_as_it_is) {
  write_file(lock::guard_of(file), "watch('a.rb')\n");
  BOOST_CHECK(contains(attempt().error().reason, "f.guard holds data"));
  BOOST_CHECK_EQUAL(read_file(lock::guard_of(file)), "watch('a.rb')\n");
}

BOOST_AUTO_TEST_SUITE_END()
