// With `hold_calls`, a restart stops no dependent and fails no waiting call.
#include <boost/test/unit_test.hpp>
#include <bulkhead/testing.h>

#include "services/counter_host.hpp"

using namespace bulkhead::test;

BOOST_AUTO_TEST_SUITE(held_calls)

const std::string user = "{id: user, use: user}";

// Each result is the reply, or the status with a minus.
void add_one(bh::Context caller, std::vector<std::int64_t>& results, int takes_ms = 0,
             std::uint32_t timeout_ms = BH_FOREVER) {
  caller.call(
      "counter", "add", bh::Value(takes_ms),
      [&results](const auto& reply) {
        results.push_back(reply ? reply->integer_or(0) : -reply.status());
      },
      timeout_ms);
}

BOOST_AUTO_TEST_CASE(a_restart_lets_calls_end_and_holds_the_next_in_order) {
  for (const std::string place : both_places) {
    std::vector<std::int64_t> results;
    CounterHost host;
    host.boot_with(host.counter("a", "hold_calls: 1m, config: {start_ms: 5}, " + place), user);
    host.trace.clear();
    add_one(host.context_of("user"), results, 30);
    BOOST_CHECK_EQUAL(host.who(host.context_of("user")), "a"); // so the first has arrived
    host.restart("a");
    host.wait_for([&] { return host.state("a") != "active"; });
    for (int count = 0; count < 3; ++count) {
      add_one(host.context_of("user"), results);
    }
    host.wait_for([&] { return results.size() == 4; });
    BOOST_CHECK(results == std::vector<std::int64_t>({1, 1, 2, 3}));
    BOOST_CHECK_EQUAL(take_trace(host), "");
  }
}

BOOST_FIXTURE_TEST_CASE(calls_that_a_failed_provider_had_not_seen_go_to_the_next, CounterHost) {
  boot_with(counter("a", "hold_calls: 1m, restart: on-failure, restart_delay: 1ms"), user);
  std::vector<std::int64_t> results;
  add_one(context(), results, 60'000);
  context().call("counter", "give_up", {}, [](const auto&) {});
  add_one(context(), results);
  add_one(context(), results);
  wait_for([&] { return results.size() == 3; });
  BOOST_CHECK(results == std::vector<std::int64_t>({-BH_ERROR_UNAVAILABLE, 1, 2}));
}

BOOST_FIXTURE_TEST_CASE(a_call_that_a_crashed_provider_had_is_not_sent_again, CounterHost) {
  boot_with(
      counter("a", "isolation: process, hold_calls: 1m, restart: on-failure, restart_delay: 1ms"),
      user);
  trace.clear();
  BOOST_CHECK_EQUAL(call("counter", "exit").status(), BH_ERROR_CRASHED);
  BOOST_CHECK_EQUAL(who(context_of("user")), "a");
  BOOST_CHECK_EQUAL(plugin("a")["restarts"].integer_or(0), 1);
  BOOST_CHECK_EQUAL(take_trace(*this), "");
}

BOOST_FIXTURE_TEST_CASE(a_call_waits_no_longer_than_the_hold_or_its_own_deadline, CounterHost) {
  boot_with(counter("a", "hold_calls: 50ms, restart: on-failure, restart_delay: 30s"), user);
  static_cast<void>(call("counter", "give_up"));
  BOOST_CHECK_EQUAL(call("counter", "who", {}, 1).status(), BH_ERROR_TIMEOUT);
  CHECK_CONTAINS(call("counter", "who").error().reason, "a did not come back within 50 ms");
  BOOST_CHECK_EQUAL(state("user"), "active");
  BOOST_CHECK_EQUAL(outcome(), BH_OUTCOME_DEGRADED);
}

BOOST_FIXTURE_TEST_CASE(a_failure_for_good_fails_the_calls_and_stops_the_dependents, CounterHost) {
  boot_with(counter("a", "hold_calls: 1h"), user);
  context().call("counter", "give_up", {}, [](const auto&) {});
  BOOST_CHECK_EQUAL(who(), "unavailable");
  await_state("user", "waiting");
}

BOOST_FIXTURE_TEST_CASE(a_stop_does_not_wait_for_held_calls, CounterHost) {
  boot_with(counter("a", "hold_calls: 1h, restart: on-failure, restart_delay: 30s"), user);
  static_cast<void>(call("counter", "give_up"));
  std::vector<std::int64_t> results;
  add_one(context(), results);
  stop();
  run(BH_PHASE_STOPPED);
  BOOST_CHECK(results == std::vector<std::int64_t>({-BH_ERROR_UNAVAILABLE}));
}

// Its clock is stopped, and its plugin has begun two calls and is told to restart.
struct DrainingHost : TestHost {
  explicit DrainingHost(const std::string& keys) {
    add({.id = "slow", .provides = {{"slow"}}},
        {.serve = [this](bh::Context, const bh::Call& call) { begun.push_back(call.request); }});
    bh_test_stop_clock(raw());
    boot_yaml("plugins: [{id: a, use: slow, " + keys + "}]");
    for (int count = 0; count < 2; ++count) {
      context().call("slow", "any", {}, [this](const auto& reply) {
        results += reply ? "answered, " : reply.error().reason;
      });
    }
    wait_for([&] { return begun.size() == 2; });
    restart("a");
    wait_for([&] { return state("a") != "active"; });
  }

  void block_loop(std::uint32_t milliseconds) const {
    move_clock(milliseconds);
    step(0);
    step(0);
  }
  void idle(std::uint32_t milliseconds) const {
    for (std::uint32_t passed = 0; passed < milliseconds; passed += 10) {
      block_loop(10);
    }
  }

  std::vector<bh::Request> begun;
  std::string results;
};

BOOST_AUTO_TEST_CASE(begun_calls_get_half_of_the_hold_within_bounds) {
  for (const auto& [keys, time_ms] : {std::pair("hold_calls: 6s, stop_timeout: 10s", 3000U),
                                      {"hold_calls: 1h, stop_timeout: 2s", 2000U},
                                      {"hold_calls: 100ms, stop_timeout: 10s", 1000U}}) {
    DrainingHost host(keys);
    host.idle(time_ms - 100);
    host.begun.front().reply();
    host.idle(200);
    BOOST_CHECK_EQUAL(host.results, "answered, a stopped before it answered");
  }
}

BOOST_AUTO_TEST_CASE(a_loop_that_another_blocks_does_not_use_up_the_time_for_begun_calls) {
  DrainingHost host("hold_calls: 2s");
  host.block_loop(600);
  host.block_loop(600);
  host.begun.front().reply();
  host.idle(1100);
  BOOST_CHECK_EQUAL(host.results, "answered, a stopped before it answered");
}

BOOST_AUTO_TEST_SUITE_END()
