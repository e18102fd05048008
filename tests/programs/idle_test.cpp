// Plugins that start on demand: how a program's tools are known, and how any stops when unused.
#include <boost/test/unit_test.hpp>
#include <random>

#include "programs/program_host.hpp"

using namespace bulkhead::test;

BOOST_AUTO_TEST_SUITE(idle_plugins)

BOOST_AUTO_TEST_CASE(a_programs_tools_are_listed_while_it_does_not_run) {
  const ProgramFiles files;
  const auto starts_in_a_boot = [&](const char* keys, std::size_t tools) {
    const ProgramHost host(files, keys, "- {id: user, use: drill, needs: tools}");
    BOOST_CHECK_EQUAL(host.state("tools"), "idle");
    BOOST_CHECK_EQUAL(host.state("user"), "active");
    BOOST_CHECK(host.plugin("tools")["pid"].is_null());
    BOOST_CHECK_EQUAL(host.methods().size(), tools);
    return host.times_logged("it starts");
  };
  BOOST_CHECK_EQUAL(starts_in_a_boot("start: on-demand", 18), 1U);
  BOOST_CHECK_EQUAL(starts_in_a_boot("start: on-demand", 18), 0U);
  {
    const ProgramHost host(files, "start: on-demand");
    host.ask("grow").check();
    host.wait_for([&] { return host.methods().size() == 19; });
  }
  BOOST_CHECK_EQUAL(starts_in_a_boot("start: on-demand", 19), 0U);
  BOOST_CHECK_EQUAL(starts_in_a_boot("start: on-demand, env: {A: b}", 18), 1U);
  files.install("plain 2");
  BOOST_CHECK_EQUAL(starts_in_a_boot("start: on-demand", 18), 1U);
}

BOOST_AUTO_TEST_CASE(one_that_cannot_be_listed_fails_at_the_boot) {
  const ProgramFiles files("exits");
  const ProgramHost host(files, "start: on-demand");
  BOOST_CHECK_EQUAL(host.state("tools"), "failed");
  CHECK_CONTAINS(host.cause("message"), "cannot find its module");
}

BOOST_AUTO_TEST_CASE(it_stops_when_unused_and_not_during_a_call) {
  const ProgramFiles files;
  const ProgramHost host(files, "start: on-demand, idle_timeout: 100ms",
                         "- {id: user, use: drill, needs: tools}");
  const std::int64_t first = host.answer("slow", "ms: 600")["pid"].integer_or(0);
  host.wait_for([&] {
    BOOST_REQUIRE_EQUAL(host.outcome(), BH_OUTCOME_READY);
    BOOST_REQUIRE_EQUAL(host.state("user"), "active");
    return host.state("tools") == "idle";
  });
  BOOST_CHECK(host.plugin("tools")["pid"].is_null());
  BOOST_CHECK_EQUAL(host.report()["descriptors"]["helper_reserve"].integer_or(-1), 0);
  BOOST_CHECK_NE(host.pid(), first);
  BOOST_CHECK_EQUAL(host.plugin("tools")["restarts"].integer_or(-1), 0);
}

BOOST_AUTO_TEST_CASE(no_call_is_lost_whenever_it_arrives) {
  for (const char* const keys : {"isolation: none", "isolation: process", "instances: 2"}) {
    TestHost host;
    host.boot_yaml(
        fmt::format("plugins: [{{id: risky, use: {}, start: on-demand, idle_timeout: 8ms, {}}}]",
                    quoted_binary("risky"), keys));
    std::mt19937 random(1); // NOLINT(*-msc*)
    int fresh_instances = 0;
    for (int round = 0; round < (on_windows ? 8 : 40) || fresh_instances < 3; ++round) {
      const bh::Result<bh::Value> reply = host.call("risky", "pid");
      BOOST_REQUIRE_MESSAGE(reply, failure_of(reply));
      fresh_instances += (*reply)["count"].integer_or(0) == 1 ? 1 : 0;
      host.pass(5 + random() % 16);
      BOOST_REQUIRE_EQUAL(host.outcome(), BH_OUTCOME_READY);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_call_that_arrives_during_the_stop_starts_it_again) {
  const ProgramFiles files("stubborn");
  const ProgramHost host(files, "start: on-demand, idle_timeout: 50ms, stop_timeout: 1500ms");
  const std::size_t ends = host.times_logged("its input has ended");
  const std::int64_t first = host.pid();
  host.wait_for([&] { return host.times_logged("its input has ended") > ends; });
  BOOST_CHECK_NE(host.pid(), first);
}

BOOST_AUTO_TEST_CASE(an_idle_one_is_upgraded_and_stays_idle) {
  const ProgramFiles files;
  const ProgramHost host(files, "start: on-demand");
  files.install("exits 2");
  CHECK_CONTAINS(failure_of(host.wait(host.begin_change(bh::Change::upgrade("tools")))),
                 "cannot find its module");
  files.install("plain 3");
  const bh::Value upgraded = *host.wait(host.begin_change(bh::Change::upgrade("tools")));
  BOOST_CHECK_EQUAL(upgraded["version"].string(), "3");
  BOOST_CHECK_EQUAL(upgraded["state"].string(), "idle");

  files.install("plain 4");
  bh::Operation<bh::Value> overtaken = host.begin_change(bh::Change::upgrade("tools"));
  BOOST_CHECK(host.ask("facts"));
  const bh::Value result = *host.wait(std::move(overtaken));
  BOOST_CHECK_EQUAL(result["version"].string(), "4");
}

BOOST_AUTO_TEST_SUITE_END()
