// How a pool shares out calls, and keeps its instances.
#include <boost/test/unit_test.hpp>

#include "pools/risky_host.hpp"
#include "support/program.hpp"

using namespace bulkhead::test;

BOOST_AUTO_TEST_SUITE(pools)

std::map<std::int64_t, int> calls_by_process(const std::vector<bh::Result<bh::Value>>& outcomes) {
  std::map<std::int64_t, int> counts;
  for (const auto& outcome : outcomes) {
    ++counts[(*outcome)["pid"].integer_or(0)];
  }
  return counts;
}

BOOST_AUTO_TEST_CASE(calls_wait_in_the_host_for_a_free_instance) {
  for (const std::string& kind : kinds_of_pool()) {
    RiskyHost host("instances: 2, " + kind);
    BOOST_CHECK_EQUAL(host.instances().size(), 2);
    BOOST_CHECK_EQUAL(host.report()["plugins"].size(), 1);
    const bh_handle slow = host.begin("wait", yaml("ms: 600000"), BH_FOREVER);
    for (int count = 0; count < 5; ++count) {
      host.begin("wait", yaml("ms: 30"));
    }
    host.wait_for([&] { return host.counted("waiting_calls") == 4; });
    host.wait_for([&] { return host.outcomes.back().has_value(); });
    host.context().cancel(slow);
    std::vector<bh::Result<bh::Value>> outcomes = host.collect();
    outcomes.erase(outcomes.begin());
    BOOST_CHECK_EQUAL(calls_by_process(outcomes).size(), 1); // none waited behind the slow one
    BOOST_CHECK_EQUAL(host.plugin("risky")["usage"]["calls"].integer_or(0), 6);
  }
}

BOOST_AUTO_TEST_CASE(concurrency_is_how_many_one_instance_has) {
  RiskyHost host("instances: 2, concurrency: 3");
  for (int count = 0; count < 8; ++count) {
    host.begin("wait", yaml("ms: 600000"), BH_FOREVER);
  }
  host.wait_for([&] { return host.counted("waiting_calls") == 2; });
  for (const bh::View instance : host.pool()["instances"].items()) {
    BOOST_CHECK_EQUAL(instance["calls"].integer_or(0), 3);
  }
}

BOOST_AUTO_TEST_CASE(callers_take_turns) {
  RiskyHost host;
  host.add({.id = "other"});
  host.boot_yaml(host.config("instances: 1", "{id: other, use: other}"));
  for (int count = 0; count < 50; ++count) {
    host.begin("wait", yaml("ms: 2"));
  }
  const bh::Value reply = *host.wait(host.context_of("other").call("risky", "pid"));
  BOOST_CHECK_LE(reply["count"].integer_or(99), 3);
  std::int64_t last = 0;
  for (const auto& outcome : host.collect()) { // and each one's calls keep their order
    BOOST_CHECK_LT(std::exchange(last, (*outcome)["count"].integer_or(0)),
                   (*outcome)["count"].integer_or(0));
  }
}

BOOST_AUTO_TEST_CASE(recycling_gives_each_call_a_process_and_is_no_failure) {
  for (const std::string& kind : kinds_of_pool()) {
    RiskyHost host("instances: 2, recycle: {calls: 1}, restart_delay: 1h, " + kind);
    int changes = 0;
    const bh::Resource listening =
        host.context().subscribe(BH_TOPIC_PLUGIN, [&](const bh_event*) { ++changes; });
    for (int count = 0; count < 8; ++count) {
      host.begin("pid");
    }
    for (const auto& outcome : host.collect()) {
      BOOST_CHECK_EQUAL((*outcome)["count"].integer_or(0), 1);
    }
    host.wait_for([&] { return host.counted("recycled") == 8; });
    BOOST_CHECK(changes == 0 && host.outcome() == BH_OUTCOME_READY);
    BOOST_CHECK_EQUAL(host.plugin("risky")["restarts"].integer_or(-1), 0);
    BOOST_CHECK(host.plugin("risky")["last_crash"].is_null());
  }
}

BOOST_AUTO_TEST_CASE(an_instance_that_has_grown_is_recycled,
                     *skipped_if(address_sanitized || thread_sanitized || emulated,
                                 "a sanitizer's or an emulator's memory counts as the plugin's")) {
  for (const std::string& kind : kinds_of_pool()) {
    const RiskyHost host("recycle: {memory: 100MiB}, " + kind);
    const std::int64_t first = (*host.ask("grow", "mib: 10"))["pid"].integer_or(0);
    BOOST_CHECK_EQUAL((*host.ask("grow", "mib: 120"))["pid"].integer_or(0), first);
    BOOST_CHECK_NE(host.asked("pid"), first);
  }
}

BOOST_AUTO_TEST_CASE(a_crash_in_a_call_neither_degrades_nor_backs_off) {
  for (const std::string& kind : kinds_of_pool()) {
    RiskyHost host("instances: 1, restart: never, restart_delay: 1h, " + kind);
    for (const char* const act : {"crash", "pid", "exit", "crash", "pid"}) {
      host.begin(act);
    }
    BOOST_CHECK_EQUAL(host.statuses(), "crashed ok crashed crashed ok");
    BOOST_CHECK_EQUAL(host.state("risky"), "active");
    BOOST_CHECK_EQUAL(host.counted("ended_in_calls"), 3);
    BOOST_CHECK_EQUAL(host.plugin("risky")["last_crash"]["code"].string(), "crashed");
  }
}

BOOST_AUTO_TEST_CASE(instances_that_cannot_start_degrade_it_until_they_can) {
  RiskyHost host;
  const std::string blocker = host.home / "blocker";
  host.boot_yaml(
      host.config("instances: 2, restart_delay: 20ms, config: {blocker: '" + blocker + "'}"));
  write_file(blocker, "");
  BOOST_CHECK_EQUAL(host.ask("crash").status(), BH_ERROR_CRASHED);
  host.wait_for([&] { return host.counted("failed") >= 2; });
  BOOST_CHECK(host.outcome() == BH_OUTCOME_DEGRADED && host.ask("pid"));
  const bh::Value cause = host.plugin("risky")["cause"];
  CHECK_CONTAINS(cause["message"].string(), "1 of its 2 instances run");
  CHECK_CONTAINS(cause["message"].string(), "its start is blocked");
  CHECK_CONTAINS(cause["message"].string(), "found the blocker");
  remove_file(blocker);
  host.await_idle(2);
  host.wait_for([&] { return host.outcome() == BH_OUTCOME_READY; });
}

BOOST_AUTO_TEST_CASE(with_no_instance_left_the_plugin_fails_and_so_do_its_calls) {
  RiskyHost host;
  const std::string blocker = host.home / "blocker";
  host.boot_yaml(
      host.config("instances: 1, restart_delay: 1ms, config: {blocker: '" + blocker + "'}"));
  write_file(blocker, "");
  host.begin("crash");
  host.begin("pid");
  BOOST_CHECK_EQUAL(host.statuses(), "crashed unavailable");
  host.wait_for([&] { return host.state("risky") == "failed"; });
  BOOST_CHECK_EQUAL(host.plugin("risky")["cause"]["code"].string(), "start_failed");
  BOOST_CHECK_EQUAL(host.counted("failed"), 3);
}

BOOST_AUTO_TEST_CASE(an_instance_that_dies_outside_a_call_is_replaced_after_a_delay) {
  const RiskyHost host("instances: 1, restart_delay: 1h");
  host.ask("crash_later").check();
  host.wait_for([&] { return host.state("risky") == "degraded"; });
  BOOST_CHECK_EQUAL(host.ask("pid", "null", 100).status(), BH_ERROR_TIMEOUT);
  BOOST_CHECK_EQUAL(host.counted("started"), 1);
}

BOOST_AUTO_TEST_CASE(a_restart_with_held_calls_loses_none_that_wait) {
  RiskyHost host("instances: 2, hold_calls: 1m");
  const std::set<std::int64_t> before = host.instances();
  for (int count = 0; count < 20; ++count) {
    host.begin("wait", yaml("ms: 20"));
  }
  host.wait_for([&] { return host.outcomes.front().has_value(); });
  host.wait(host.begin_change(bh::Change::restart("risky"))).check();
  BOOST_CHECK_GE(calls_by_process(host.collect()).size(), 3);
  for (const std::int64_t process : before) {
    BOOST_CHECK(!is_running(process));
  }
}

BOOST_AUTO_TEST_CASE(new_instances_run_the_pools_code_after_its_file_has_been_replaced) {
  for (const std::string& kind : kinds_of_pool()) {
    RiskyHost host("instances: 1, " + kind);
    host.install("risky-2");
    for (int round = 0; round < 2; ++round) {
      BOOST_CHECK_EQUAL(host.ask("crash").status(), BH_ERROR_CRASHED);
      BOOST_CHECK_EQUAL(host.asked("version"), 1);
    }
  }
}

BOOST_AUTO_TEST_CASE(the_plan_sets_descriptors_aside_for_all_its_helpers) {
  BOOST_CHECK_EQUAL(
      RiskyHost("instances: 2").report()["descriptors"]["helper_reserve"].integer_or(0), 12);
  RiskyHost host;
  host.boot_yaml("descriptors: {ceiling: 64}\n" + host.config("instances: 32"));
  BOOST_CHECK_EQUAL(host.plugin("risky")["cause"]["code"].string(), "reserve_unavailable");
}

BOOST_AUTO_TEST_CASE(a_slip_in_a_pools_keys_is_refused_by_name) {
  for (const auto& [keys, complaint] :
       {std::pair("instances: 0", "from 1 to 256, `cores`, or `off`"),
        {"instances: all", "from 1 to 256"},
        {"concurrency: ", "has no value"},
        {"recycle: 200", "must be a map with `calls` or `memory`"},
        {"recycle: {call: 1}", "calls"},
        {"recycle: {calls: }", "has no value"},
        {"call_timeout: 30", "call_timeout"},
        {"instances: 2, isolation: none", "process of its own"}}) {
    RiskyHost host;
    const bh::Result<void> configured =
        bh::detail::result_of([&, with = keys] { host.configure(yaml(host.config(with))); });
    BOOST_REQUIRE_MESSAGE(configured.status() == BH_ERROR_CONFIG, keys);
    CHECK_CONTAINS(configured.error().reason, complaint);
  }
}

BOOST_AUTO_TEST_SUITE_END()
