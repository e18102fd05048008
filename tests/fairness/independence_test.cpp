// One plugin's trouble, or the host's, is not taken for another plugin's.
#include <boost/test/unit_test.hpp>
#include <bulkhead/testing.h>

#include "boot/scripts.hpp"
#include "isolation/probe_host.hpp"

using namespace bulkhead::test;

BOOST_AUTO_TEST_SUITE(independence)

BOOST_AUTO_TEST_CASE(a_job_that_logs_does_not_pass_for_the_heartbeat_of_a_blocked_loop) {
  const ProbeHost host("isolation: process, heartbeat_timeout: 1s");
  BOOST_CHECK_EQUAL(host.call("probe", "block_beside_a_logging_job", {}, 30'000).status(),
                    BH_ERROR_HUNG);
  host.await_state("failed");
  CHECK_CONTAINS(cause_of(host, "p"), "heartbeat_missed");
  CHECK_CONTAINS(host.logged(), "the job still runs");
}

BOOST_AUTO_TEST_CASE(optional_helpers_fail_before_a_required_plugin_loses_its_reserve) {
  std::string config = "{descriptors: {ceiling: 48, host_headroom: 4}, plugins: [";
  for (int number = 0; number < 8; ++number) {
    config += "{id: p" + std::to_string(number) + ", use: drill, isolation: process}, ";
  }
  TestHost host;
  BOOST_CHECK_EQUAL(host.boot_yaml(config + "{id: needed, use: drill, required: true,"
                                            " fds: {reserve: 21}, config: {hold_fds: 21}}]}"),
                    BH_OUTCOME_DEGRADED);
  BOOST_CHECK_EQUAL(host.plugin("needed")["details"]["held_fds"].integer_or(0), 21);
  BOOST_CHECK_EQUAL(host.state("p0"), "active");
  CHECK_CONTAINS(cause_of(host, "p7"), "reserve_unavailable");
}

BOOST_AUTO_TEST_CASE(a_library_that_hangs_in_its_load_holds_up_no_restart) {
  TestHost host;
  const std::string running = "plugins: [{id: a, use: drill, isolation: process}";
  host.boot_yaml(running + "]");
  host.configure(yaml(running + ", {id: hung, isolation: process, start_timeout: 1h, use: " +
                      quoted_binary("hang-on-load") + "}]"));
  host.wait_for([&] { return host.plugin("hung")["pid"].integer_or(0) != 0; });
  const bh::Value before = host.plugin("a")["pid"];
  host.restart("a");
  host.wait_for([&] { return host.state("a") == "active" && host.plugin("a")["pid"] != before; });
  BOOST_CHECK_EQUAL(host.state("hung"), "starting");
}

BOOST_AUTO_TEST_CASE(time_during_which_the_host_was_suspended_does_not_count_against_a_start) {
  std::vector<bh::Request> starts;
  TestHost host;
  host.add({.id = "slow"}, postponing(starts));
  host.configure(yaml("plugins: [{id: a, use: slow, start_timeout: 10s}]"));
  bh_test_stop_clock(host.raw());
  host.start();
  bh_test_advance(host.raw(), 2000);
  host.move_clock(3'600'000);
  bh_test_advance(host.raw(), 6000);
  BOOST_CHECK_EQUAL(host.state("a"), "starting");
  bh_test_advance(host.raw(), 2001);
  CHECK_CONTAINS(cause_of(host, "a"), "start_timeout");
}

BOOST_AUTO_TEST_SUITE_END()
