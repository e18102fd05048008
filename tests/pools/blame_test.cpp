// Which call ended a helper, what its caller is told, and what the report keeps of it.
#include <boost/test/unit_test.hpp>

#include <thread>

#include "pools/risky_host.hpp"

using namespace bulkhead::test;

BOOST_AUTO_TEST_SUITE(blame)

// On Windows a frame has no name.
void check_frame(std::string_view text, const std::string& function) {
  CHECK_CONTAINS(text, on_windows ? "(risky.so+0x" : function + " (risky.so+0x");
}

BOOST_AUTO_TEST_CASE(only_the_call_that_crashed_is_blamed,
                     *skipped_if(emulated, "qemu-user unwinds no signal frame")) {
  for (const char* const arguments : {"ms: 50", "{ms: 50, job: true}"}) {
    RiskyHost host("isolation: process, restart: always, restart_delay: 1ms");
    host.begin("wait", yaml("ms: 600000"), BH_FOREVER);
    host.begin("sleep", yaml("{ms: 30000, job: true}"));
    host.begin("crash", yaml(arguments));
    const auto outcomes = host.collect();
    for (std::size_t index = 0; index < 2; ++index) {
      BOOST_CHECK(outcomes[index].status() == BH_ERROR_UNAVAILABLE &&
                  outcomes[index].error().retryable);
      CHECK_CONTAINS(reason_of(outcomes[index]), "in another call");
    }
    BOOST_CHECK(outcomes[2].status() == BH_ERROR_CRASHED && !outcomes[2].error().retryable);
    CHECK_CONTAINS(reason_of(outcomes[2]), on_windows ? "0xC0000005" : "SIGSEGV");
    check_frame(reason_of(outcomes[2]), "parse_header");
    BOOST_CHECK(!contains(reason_of(outcomes[2]), "bulkhead-helper"));

    host.wait_for([&] {
      return host.plugin("risky")["restarts"].integer_or(0) == 1 && host.state("risky") == "active";
    });
    check_frame(host.plugin("risky")["last_crash"]["backtrace"].at(0).string(), "parse_header");
    const bh::Value failed = host.plugin("risky")["usage"]["failed_calls"];
    BOOST_CHECK_EQUAL(failed.size(), 3);
    BOOST_CHECK_EQUAL(failed.at(0)["method"].string(), "crash");
    CHECK_CONTAINS(failed.at(0)["message"].string(), "ended in this call");
  }
}

BOOST_AUTO_TEST_CASE(calls_that_had_not_begun_go_to_another_instance) {
  for (const std::string& kind : kinds_of_pool()) {
    RiskyHost host("instances: 1, concurrency: 4, " + kind);
    const bh::File file = host.open("page", "content");
    host.begin("wait", yaml("ms: 600000"), BH_FOREVER);
    host.begin("exit", yaml("ms: 100"));
    host.begin("read", host.lending(file));
    host.begin("pid");
    const auto outcomes = host.collect();
    BOOST_CHECK_EQUAL(outcomes[0].status(), BH_ERROR_UNAVAILABLE);
    BOOST_CHECK_EQUAL(outcomes[1].status(), BH_ERROR_CRASHED);
    CHECK_CONTAINS(reason_of(outcomes[1]), "status 3");
    BOOST_CHECK_EQUAL((*outcomes[2])["text"].string(), "content");
    BOOST_CHECK_EQUAL((*outcomes[3])["count"].integer_or(0), 2);
  }
}

BOOST_AUTO_TEST_CASE(
    a_call_that_runs_too_long_is_told_where_it_stood,
    *skipped_if(thread_sanitized || emulated,
                "ThreadSanitizer holds back a signal, and qemu-user unwinds no signal frame")) {
  for (const std::string& kind : kinds_of_pool()) {
    RiskyHost host("instances: 1, call_timeout: 400ms, heartbeat_timeout: 150ms, " + kind);
    host.begin("loop");
    host.begin("loop", yaml("job: true"));
    host.begin("wait", yaml("ms: 600000"));
    host.begin("pid"); // it has waited for longer than that, which does not count
    const auto outcomes = host.collect();
    for (std::size_t index = 0; index < 3; ++index) {
      BOOST_CHECK_EQUAL(outcomes[index].status(), BH_ERROR_HUNG);
      CHECK_CONTAINS(reason_of(outcomes[index]), "`call_timeout` of 400 ms");
    }
    check_frame(reason_of(outcomes[0]), "follow_chain");
    check_frame(reason_of(outcomes[1]), "follow_chain");
    CHECK_CONTAINS(reason_of(outcomes[2]), "it was waiting");
    BOOST_CHECK(outcomes[3] && host.state("risky") == "active");
    const bh::Value slowest = host.plugin("risky")["usage"]["slowest_calls"];
    const auto waiter = std::ranges::find(slowest.items(), "pid",
                                          [](bh::View call) { return call["method"].string(); });
    BOOST_REQUIRE(waiter != slowest.items().end());
    BOOST_CHECK_GE(bh::View(*waiter)["waited_ms"].double_or(0), 1200);
    BOOST_CHECK_LT(bh::View(*waiter)["ran_ms"].double_or(1e9), 400);
  }
}

BOOST_AUTO_TEST_CASE(a_call_that_blocks_the_loop_is_blamed_for_the_heartbeat) {
  const RiskyHost host("isolation: process, heartbeat_timeout: 300ms");
  host.pass(400); // it is idle, and so is not pinged
  const bh::Result<bh::Value> outcome = host.ask("loop");
  BOOST_CHECK_EQUAL(outcome.status(), BH_ERROR_HUNG);
  CHECK_CONTAINS(reason_of(outcome), "its loop did not answer");
}

BOOST_AUTO_TEST_CASE(an_abandoned_call_keeps_its_instance_until_its_job_has_ended) {
  RiskyHost host("instances: 1");
  const std::int64_t process = host.asked("pid");
  host.begin("sleep", yaml("{ms: 400, job: true}"), 50);
  host.begin("pid");
  const auto outcomes = host.collect();
  BOOST_CHECK_EQUAL(outcomes[0].status(), BH_ERROR_TIMEOUT);
  BOOST_CHECK_EQUAL((*outcomes[1])["pid"].integer_or(0), process);
  BOOST_CHECK_GE(host.plugin("risky")["usage"]["slowest_calls"].at(0)["waited_ms"].double_or(0),
                 390);
}

BOOST_AUTO_TEST_CASE(a_call_that_is_late_since_another_blocks_the_loop_is_not_blamed) {
  RiskyHost host("instances: 1, concurrency: 2, call_timeout: 1500ms");
  host.begin("wait", yaml("ms: 1000"));
  host.pass(400);
  host.begin("sleep", yaml("ms: 600000"));
  BOOST_CHECK_EQUAL(host.statuses(), "unavailable hung");
}

BOOST_AUTO_TEST_CASE(the_report_names_a_call_that_hung_after_its_caller_had_left) {
  const RiskyHost host("call_timeout: 1s");
  BOOST_CHECK_EQUAL(host.ask("sleep", "ms: 600000", 400).status(), BH_ERROR_TIMEOUT);
  host.wait_for([&] { return !host.plugin("risky")["last_crash"].is_null(); });
  const bh::Value latest = host.plugin("risky")["usage"]["failed_calls"].at(0);
  BOOST_CHECK_EQUAL(latest["status"].string(), "hung");
  BOOST_CHECK_GE(latest["ran_ms"].double_or(0), 900);
}

BOOST_AUTO_TEST_CASE(a_plugin_whose_abandoned_job_never_returns_is_ended) {
  for (const char* const keys : {"isolation: process", "instances: 1"}) {
    const RiskyHost host(std::string("stop_timeout: 40ms, ") + keys);
    host.ask("pid", "job: true").check();
    BOOST_CHECK_EQUAL(host.ask("sleep", "{ms: 600000, job: true}", 200).status(), BH_ERROR_TIMEOUT);
    host.wait_for([&] { return !host.plugin("risky")["last_crash"].is_null(); });
    BOOST_CHECK_EQUAL(host.plugin("risky")["last_crash"]["code"].string(), "abandoned_job");
    BOOST_CHECK_EQUAL(static_cast<bool>(host.ask("pid")), !host.pool().is_null());
  }
}

BOOST_AUTO_TEST_CASE(so_it_is_if_the_helper_sees_the_timeout_before_the_host_does) {
  RiskyHost host("isolation: process, stop_timeout: 40ms");
  host.begin("sleep", yaml("{ms: 600000, job: true}"), 500);
  host.pass(100);
  std::this_thread::sleep_for(std::chrono::milliseconds(800));
  host.wait_for([&] { return !host.plugin("risky")["last_crash"].is_null(); });
  BOOST_CHECK_EQUAL(host.plugin("risky")["last_crash"]["code"].string(), "abandoned_job");
}

BOOST_AUTO_TEST_CASE(an_abandoned_job_that_ends_in_time_costs_nothing) {
  const RiskyHost host("isolation: process, stop_timeout: 300ms");
  BOOST_CHECK_EQUAL(host.ask("sleep", "{ms: 700, job: true}", 100).status(), BH_ERROR_TIMEOUT);
  host.pass(1000);
  BOOST_CHECK_EQUAL(host.asked("count"), 2);
}

BOOST_AUTO_TEST_CASE(
    a_memory_limit_is_each_instances_own_and_fails_one_call,
    *skipped_if(on_windows || address_sanitized || thread_sanitized || emulated,
                "it needs the warden, and a process that has only its own memory")) {
  for (const std::string& kind : kinds_of_pool()) {
    RiskyHost host("instances: 2, memory_limit: 64MiB, " + kind);
    host.begin("grow", yaml("mib: 40"));
    host.begin("grow", yaml("mib: 40"));
    BOOST_CHECK_EQUAL(host.statuses(), "ok ok");
    host.pass(200);
    const std::string large(std::size_t{63} << 20U, 'x');
    BOOST_CHECK_EQUAL(host.call("risky", "pid", bh_bytes(large.data(), large.size())).status(),
                      BH_ERROR_TOO_LARGE);
    BOOST_CHECK_EQUAL(host.counted("started"), 2);
    const bh::Result<bh::Value> bomb = host.ask("grow", "mib: 2000");
    BOOST_CHECK_EQUAL(bomb.status(), BH_ERROR_CRASHED);
    CHECK_CONTAINS(reason_of(bomb), "`memory_limit` of 64 MiB");
    BOOST_CHECK_EQUAL(host.asked("count"), 2); // the other one
  }
}

BOOST_AUTO_TEST_CASE(a_helpers_counters_outlast_it) {
  const RiskyHost host("isolation: process, heartbeat_timeout: 1s, hold_calls: 1m");
  const auto cpu_ms = [&] {
    return host.plugin("risky")["usage"]["helper"]["cpu_ms"].double_or(0);
  };
  host.ask("burn", "{us: 300000, job: true}").check();
  host.wait_for([&] { return cpu_ms() >= 250; });
  const double before = cpu_ms();
  host.wait(host.begin_change(bh::Change::restart("risky"))).check();
  BOOST_CHECK_GE(cpu_ms(), before);
}

BOOST_AUTO_TEST_SUITE_END()
