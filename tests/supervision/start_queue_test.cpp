// Helpers load and start a few at a time.
#include <boost/test/unit_test.hpp>
#include <bulkhead/testing.h>

#include <list>

#include "os/helper.hpp"
#include "services/counter_host.hpp"
#include "supervisor/placement/start_queue.hpp"

using namespace bulkhead::test;
using bulkhead::StartQueue;

BOOST_AUTO_TEST_SUITE(start_queue)

const int places = static_cast<int>(std::min(bulkhead::os::usable_cores() + 1, 8U));

struct Turns {
  void ask(int count, StartQueue::Attempt attempt) {
    while (count-- != 0) {
      all.emplace_back(queue, attempt, [] {});
    }
  }
  [[nodiscard]] auto come() const {
    return std::ranges::count(all, true, &StartQueue::Turn::has_come);
  }

  bulkhead::TimerQueue timers;
  StartQueue queue{timers};
  std::list<StartQueue::Turn> all;
};

BOOST_FIXTURE_TEST_CASE(turns_come_in_order_as_others_end, Turns) {
  ask(20, StartQueue::Attempt::first);
  for (int ended = 0; ended < 10; ++ended) {
    BOOST_CHECK_EQUAL(come(), places);
    BOOST_CHECK(all.front().has_come());
    all.pop_front();
    timers.fire_due();
  }
}

BOOST_FIXTURE_TEST_CASE(crash_loops_leave_room_for_a_first_attempt, Turns) {
  ask(20, StartQueue::Attempt::retry);
  BOOST_CHECK_EQUAL(come(), places / 2);
  ask(1, StartQueue::Attempt::first);
  BOOST_CHECK(all.back().has_come());
}

// Each start hangs without using the CPU. The clock moves only when all manifests are there.
BOOST_FIXTURE_TEST_CASE(one_that_waits_makes_room_and_a_wait_for_a_turn_uses_no_timeout,
                        CounterHost) {
  const int count = 2 * places + 1;
  install(1, "hang");
  std::string entries;
  for (int number = 0; number < count; ++number) {
    entries += counter(fmt::format("p{}", number),
                       "isolation: process, shared: counter, start_timeout: 1m") +
               ",";
  }
  bh_test_stop_clock(raw());
  configure(yaml(config_of(entries)));
  start();
  const auto count_of = [&](const auto& test) {
    const bh::Value now = report();
    return std::ranges::count_if(now["plugins"].items(), test);
  };
  wait_for(
      [&] { return count_of([](bh::View each) { return !each["version"].is_null(); }) == count; });
  const auto failed = [&] {
    return count_of([](bh::View each) { return !each["cause"].is_null(); });
  };
  bh_test_advance(raw(), 60'000);
  BOOST_CHECK_EQUAL(failed(), places);
  // No further than needed. A helper ends in real time, and would be given up as stuck.
  for (int waited_ms = 0; waited_ms < 30'000 && failed() != count; waited_ms += 100) {
    bh_test_advance(raw(), 100);
  }
  BOOST_CHECK_EQUAL(failed(), count);
  stop();
  run(BH_PHASE_STOPPED);
  BOOST_CHECK(events_of(report(), "stuck").empty());
}

BOOST_AUTO_TEST_SUITE_END()
