// While a plugin's calls are held, each of its events reaches an instance or is counted as missed.
#include <boost/test/unit_test.hpp>
#include <bulkhead/testing.h>

#include <string>
#include <vector>

#include "services/counter_host.hpp"

using namespace bulkhead::test;

BOOST_AUTO_TEST_SUITE(held_events)

// It publishes the numbers from 1 on, and follows what the counter says that it has heard.
struct PublishingHost : CounterHost {
  explicit PublishingHost(const std::string& keys, const std::string& config = "topic: 'news*'") {
    BOOST_REQUIRE_EQUAL(boot_with(counter("a", keys + ", config: {" + config + "}")),
                        BH_OUTCOME_READY);
  }

  void publish_numbers(int count) {
    for (; count > 0; --count) {
      context().publish("news", bh::Value(++published));
    }
  }

  // Publishes one more, and checks that all before it are accounted for, in order and once.
  void check_all_are_accounted_for() {
    publish_numbers(1);
    wait_for([&] { return last == published; });
    BOOST_CHECK_EQUAL(surprises, "");
  }

  void fail_instance() const {
    static_cast<void>(call("counter", "give_up"));
    wait_for([&] { return !events_of(report(), "plugin_restarting").empty(); });
  }

  std::int64_t published = 0;
  std::int64_t last = 0;
  std::int64_t missed = 0;
  std::string surprises;
  bh::Resource listening = context().subscribe("counter.heard", [this](const bh_event* event) {
    const std::int64_t number = bh::View(event->value).at(0).integer_or(0);
    const std::int64_t gap = bh::View(event->value).at(1).integer_or(0);
    if (number != last + gap + 1) {
      surprises += fmt::format("{} after {}, with {} missed; ", number, last, gap);
    }
    last = number;
    missed += gap;
  });
};

const std::string slow_to_come_back = "hold_calls: 1h, restart: on-failure, restart_delay: 30s, ";

BOOST_AUTO_TEST_CASE(a_restart_loses_none) {
  for (const std::string place : both_places) {
    PublishingHost host("hold_calls: 1h, " + place, "topic: 'news*', start_ms: 5");
    bool has_ended = false;
    const bh::Resource ending =
        host.context().subscribe(BH_TOPIC_ENDED, [&](const bh_event*) { has_ended = true; });
    host.publish_numbers(20);
    host.restart("a");
    host.wait_for([&] {
      host.publish_numbers(host.published < 900 ? 1 : 0);
      return has_ended;
    });
    host.publish_numbers(20);
    BOOST_CHECK_EQUAL(host.who(), "a");
    host.check_all_are_accounted_for();
    BOOST_CHECK_EQUAL(host.missed, 0);
  }
}

BOOST_AUTO_TEST_CASE(an_upgrade_has_each_in_the_state_or_gives_it_to_the_new_instance) {
  for (const bool can_save : {true, false}) {
    PublishingHost host("isolation: process");
    host.call("counter", "saving", bh::Value(can_save ? "works" : "fails")).check();
    std::optional<bool> upgraded;
    host.upgrade("a").then([&](const bh::Result<void>& outcome) { upgraded = bool(outcome); });
    // They come after the hold has begun, however slow the machine is.
    const bh::Resource saving = host.context().subscribe(
        "counter.will_save", [&](const bh_event*) { host.publish_numbers(50); });
    host.wait_for([&] {
      host.publish_numbers(host.published < 900 ? 1 : 0);
      return upgraded.has_value();
    });
    BOOST_CHECK(upgraded == can_save);
    host.check_all_are_accounted_for();
    BOOST_CHECK_EQUAL(host.missed, 0);
    BOOST_CHECK_EQUAL(host.number("count"), host.published);
  }
}

BOOST_AUTO_TEST_CASE(those_that_wait_for_a_failed_plugin_keep_their_bound) {
  for (const std::string place : both_places) {
    PublishingHost host(slow_to_come_back + place);
    host.fail_instance();
    host.publish_numbers(BH_EVENT_QUEUE_SIZE + 300);
    host.restart("a");
    host.wait_for([&] { return host.last == host.published; });
    BOOST_CHECK_EQUAL(host.surprises, "");
    BOOST_CHECK_EQUAL(host.missed, 300);
  }
}

BOOST_AUTO_TEST_CASE(those_that_a_crash_takes_with_it_are_counted) {
  PublishingHost host("hold_calls: 1h, restart: on-failure, restart_delay: 1ms, isolation: process",
                      "topic: news, exit_at: 5");
  host.publish_numbers(20);
  host.wait_for([&] { return host.plugin("a")["restarts"].integer_or(0) == 1; });
  BOOST_CHECK_EQUAL(host.who(), "a");
  host.check_all_are_accounted_for();
}

BOOST_AUTO_TEST_CASE(an_instance_that_subscribes_after_its_start_learns_how_many_it_missed) {
  for (const std::string place : both_places) {
    PublishingHost host(slow_to_come_back + place, "");
    host.call("counter", "subscribe", bh::Value("news")).check();
    host.fail_instance();
    host.publish_numbers(3);
    host.restart("a");
    BOOST_CHECK_EQUAL(host.who(), "a");
    host.publish_numbers(4);
    host.call("counter", "subscribe", bh::Value("news")).check();
    host.check_all_are_accounted_for();
    BOOST_CHECK_EQUAL(host.missed, 7);
  }
}

BOOST_AUTO_TEST_CASE(a_call_that_was_begun_may_wait_for_an_event_and_call_its_own_plugin) {
  for (const std::string place : both_places) {
    PublishingHost host("hold_calls: 1h, " + place);
    auto begun = host.context().call("counter", "who_after_event");
    BOOST_CHECK_EQUAL(host.who(), "a"); // so it has arrived
    bh_test_stop_clock(host.raw());
    host.restart("a");
    host.wait_for([&] { return host.state("a") != "active"; });
    host.publish_numbers(1);
    const bh::Result<bh::Value> reply = host.wait(std::move(begun));
    BOOST_CHECK_EQUAL(reply ? std::string(reply->string()) : reply.error().reason, "a");
  }
}

BOOST_AUTO_TEST_CASE(without_a_hold_a_new_instance_starts_afresh) {
  PublishingHost host("restart: on-failure, restart_delay: 30s");
  host.fail_instance();
  host.publish_numbers(3);
  BOOST_CHECK(change(host, bh_runtime_restart, "a"));
  host.last = host.published;
  host.check_all_are_accounted_for();
}

BOOST_AUTO_TEST_SUITE_END()
