// The order of the lifeboat's work, without threads or a clock.
#include <boost/test/unit_test.hpp>

#include "loop/lifeboat_queue.hpp"

using bulkhead::LifeboatQueue;

struct LifeboatScene {
  // The work writes its path to `ran`.
  LifeboatQueue::Work work(const char* owner, const char* path) {
    return {owner, path, [this, path] { ran += path; }};
  }

  std::string run_all() {
    while (const auto begun = queue.begin_next(now)) {
      begun->function();
      queue.finish(begun->ticket);
    }
    return std::exchange(ran, {});
  }

  LifeboatQueue queue;
  LifeboatQueue::Time now{};
  std::string ran;
};

BOOST_FIXTURE_TEST_SUITE(lifeboat_queue, LifeboatScene)

BOOST_AUTO_TEST_CASE(owners_take_turns_and_each_keeps_its_order) {
  for (const char* const path : {"a", "b", "c"}) {
    queue.add_and_forget(work("flooder", path));
  }
  queue.add_and_forget(work("victim", "X"));
  BOOST_CHECK_EQUAL(run_all(), "aXbc");
}

BOOST_AUTO_TEST_CASE(an_owner_that_does_not_collect_its_results_gets_no_more) {
  std::vector<LifeboatQueue::Ticket> tickets;
  for (const char* const path : {"a", "b", "c", "d", "e", "f", "g"}) {
    tickets.push_back(queue.add(work("flooder", path)));
  }
  BOOST_CHECK_EQUAL(run_all(), "abcd");
  BOOST_CHECK(queue.collect(tickets[4])); // withdrawn, so it never runs
  BOOST_CHECK(!queue.collect(tickets[0]));
  BOOST_CHECK_EQUAL(run_all(), "f");
}

BOOST_AUTO_TEST_CASE(a_hung_path_holds_up_others_briefly_its_owner_longer_and_itself_for_good) {
  for (const char* const path : {"h", "h", "a"}) {
    queue.add_and_forget(work("unlucky", path));
  }
  const auto hung = queue.begin_next(now).value();
  queue.add_and_forget(work("other", "X"));
  BOOST_CHECK_EQUAL(run_all(), "");
  now += LifeboatQueue::slow_after;
  BOOST_CHECK_EQUAL(run_all(), "X");
  now += LifeboatQueue::hung_after;
  BOOST_CHECK_EQUAL(run_all(), "a");
  BOOST_CHECK(queue.is_hung("other", "h", now) && !queue.is_hung("unlucky", "a", now));
  queue.finish(hung.ticket);
  BOOST_CHECK_EQUAL(run_all(), "h");
}

BOOST_AUTO_TEST_CASE(urgent_work_goes_first_but_not_past_its_owners_work_on_that_path) {
  queue.add_and_forget(work("owner", "a"));
  queue.add_and_forget(work("owner", "b"));
  BOOST_CHECK(!queue.add_urgent(work("owner", "b")));
  BOOST_CHECK(queue.add_urgent(work("owner", "U")));
  BOOST_CHECK_EQUAL(run_all(), "Uabb");
}

BOOST_AUTO_TEST_SUITE_END()
