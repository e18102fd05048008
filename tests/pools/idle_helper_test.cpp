// An idle helper is left asleep, and what its own threads use is reported all the same.
#include <boost/test/unit_test.hpp>

#include "pools/risky_host.hpp"

using namespace bulkhead::test;

BOOST_AUTO_TEST_SUITE(idle_helpers)

BOOST_AUTO_TEST_CASE(memory_that_a_thread_takes_is_reported_while_the_loop_sleeps) {
  RiskyHost host;
  host.install("risky-threaded");
  // At this timeout, the ping that every helper gets would come after 90 s.
  host.boot_yaml(host.config("heartbeat_timeout: 2s, env: {RISKY_TOKEN: grow}"));
  const std::uint64_t began_ns = host.context().now_ns();
  host.wait_for([&] {
    return host.plugin("risky")["usage"]["helper"]["memory_bytes"].integer_or(0) > (256 << 20);
  });
  BOOST_CHECK_LT(host.context().now_ns() - began_ns, 30'000'000'000);
}

BOOST_AUTO_TEST_SUITE_END()
