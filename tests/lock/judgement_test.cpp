#include <boost/test/unit_test.hpp>

#include "base/sha256.hpp"
#include "lock/judgement.hpp"
#include "lock/names.hpp"

using namespace bulkhead;
using namespace std::chrono_literals;
using lock::Judgement;
using os::raw::Writers;

BOOST_AUTO_TEST_SUITE(lock_verdict)

BOOST_AUTO_TEST_CASE(only_a_positive_number_and_a_newline_is_a_pid) {
  BOOST_CHECK(lock::pid_in("41\n") == 41U);
  for (const char* garbled :
       {"", "\n", "41", "0\n", "-1\n", "+4\n", " 4\n", "4\n\n", "4294967297\n"}) {
    BOOST_CHECK_MESSAGE(!lock::pid_in(garbled), garbled);
  }
}

BOOST_AUTO_TEST_CASE(among_ourselves_the_pid_does_not_count) {
  BOOST_CHECK(
      lock::judge({.flocked = true, .ours = true, .content = "7\n", .process = {.alive = false}},
                  1s) == Judgement::flocked);
  BOOST_CHECK(lock::judge({.ours = true, .content = "7\n"}, 1s) == Judgement::holder_died);
}

BOOST_AUTO_TEST_CASE(a_pid_is_reused_only_if_its_process_started_well_after_the_marker) {
  const auto started = [](lock::Duration written, lock::Duration start) {
    return lock::judge({.content = "7\n",
                        .modified_ns = written.count(),
                        .age = 1000h,
                        .process = {.started_ns = start.count()}},
                       1s);
  };
  BOOST_CHECK(started(10500ms, 1s) == Judgement::process_alive);
  BOOST_CHECK(started(10500ms, 11s) == Judgement::process_alive);
  BOOST_CHECK(started(10500ms, 12s) == Judgement::pid_reused);
  BOOST_CHECK(started(10s, 12s) == Judgement::process_alive); // a file system with coarse times
}

BOOST_AUTO_TEST_CASE(an_empty_marker_needs_the_grace_and_no_writer) {
  const auto empty = [](lock::Duration age, lock::Duration watched, Writers writers) {
    return lock::judge({.age = age, .watched = watched, .writers = writers}, 1s);
  };
  BOOST_CHECK(empty(900ms, 900ms, Writers::none) == Judgement::within_grace);
  BOOST_CHECK(empty(1s, 0s, Writers::none) == Judgement::never_filled);
  BOOST_CHECK(empty(-1h, 1s, Writers::none) == Judgement::never_filled);
  BOOST_CHECK(empty(1000h, 1h, Writers::some) == Judgement::being_written);
  BOOST_CHECK(empty(59s, 0s, Writers::unknown) == Judgement::within_grace);
  BOOST_CHECK(empty(60s, 0s, Writers::unknown) == Judgement::never_filled);
}

BOOST_AUTO_TEST_CASE(a_claim_is_named_as_other_programs_name_it) {
  BOOST_CHECK_EQUAL(lock::claim_of("f", "abc"), "f.lock.takeover-ba7816bf8f01cfea");
  BOOST_CHECK_EQUAL(lock::claim_of("f", "abcdbcdecdefdefgefghfghighijhijkijkljklmklmnlmnomnopnopq"),
                    "f.lock.takeover-248d6a61d20638b8");
  BOOST_CHECK_EQUAL(lock::claim_of("f", std::string(1'000'000, 'a')),
                    "f.lock.takeover-cdc76e5c9914fb92");
}

BOOST_AUTO_TEST_CASE(only_what_a_crash_leaves_of_a_pid_is_debris) {
  using lock::Content;
  for (const std::string& torn : {std::string(), std::string("41"), std::string("4\0\0", 3)}) {
    BOOST_CHECK(lock::classify(torn) == Content::debris);
  }
  BOOST_CHECK(lock::classify("1770000000000") == Content::scrap);
  BOOST_CHECK(lock::classify("20240101\n") == Content::scrap);
  BOOST_CHECK(lock::classify("41\r\n") == Content::scrap);
  BOOST_CHECK(lock::judge({.ours = true, .content = "[]", .age = 1h}, 1s) == Judgement::holds_data);
}

BOOST_AUTO_TEST_SUITE_END()
