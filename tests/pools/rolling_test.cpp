// An upgrade of a pool.
#include <boost/test/unit_test.hpp>

#include "pools/risky_host.hpp"

using namespace bulkhead::test;

BOOST_AUTO_TEST_SUITE(rolling_upgrades)

// Calls go on throughout, and none may fail. Gives the fewest instances that served at any time.
std::size_t upgrade_under_load(RiskyHost& host, const bh::Change& change,
                               bh::Result<bh::Value>& result) {
  std::optional<bh::Result<bh::Value>> ended;
  host.begin_change(change).then(
      [&](bh::Result<bh::Value> outcome) { ended = std::move(outcome); });
  std::size_t fewest = SIZE_MAX;
  while (!ended) {
    host.begin("wait", yaml("ms: 3"));
    host.begin("wait", yaml("ms: 3"));
    BOOST_REQUIRE_EQUAL(host.statuses(), "ok ok");
    fewest = std::min(fewest, host.instances().size());
  }
  result = std::move(*ended);
  return fewest;
}

// Of each instance, by giving them a call at the same time.
std::vector<std::int64_t> of_each(RiskyHost& host, std::size_t instances, const char* key) {
  host.await_idle(instances);
  for (std::size_t count = 0; count < instances; ++count) {
    host.begin("wait", yaml("ms: 20"));
  }
  std::vector<std::int64_t> values;
  for (const auto& outcome : host.collect()) {
    values.push_back((*outcome)[key].integer_or(0));
  }
  return values;
}

BOOST_AUTO_TEST_CASE(instances_are_replaced_in_turn_with_their_state) {
  for (const std::string& kind : kinds_of_pool()) {
    RiskyHost host("instances: 3, " + kind);
    host.install("risky-2");
    bh::Result<bh::Value> result = bh::Value();
    BOOST_CHECK_GE(upgrade_under_load(host, bh::Change::upgrade("risky"), result), 2);
    BOOST_CHECK_MESSAGE(result, reason_of(result));
    BOOST_CHECK_EQUAL(host.plugin("risky")["version"].string(), "2");
    BOOST_CHECK(of_each(host, 3, "version") == std::vector<std::int64_t>(3, 2));
    const std::vector<std::int64_t> counts = of_each(host, 3, "count");
    BOOST_CHECK_EQUAL(counts[0] + counts[1] + counts[2],
                      host.plugin("risky")["usage"]["calls"].integer_or(0));
    BOOST_CHECK_EQUAL(host.ask("crash").status(), BH_ERROR_CRASHED);
    BOOST_CHECK(of_each(host, 3, "version") == std::vector<std::int64_t>(3, 2));
  }
}

BOOST_AUTO_TEST_CASE(if_a_new_instance_fails_all_go_back) {
  RiskyHost host;
  const std::string blocker = host.home / "blocker";
  host.boot_yaml(host.config("instances: 3"));
  host.install("risky-2");
  const bh::Value entry = yaml(host.config("instances: 3, config: {blocker: '" + blocker + "'}"));
  std::optional<bh::Result<bh::Value>> result;
  host.begin_change(bh::Change::upgrade("risky", {{.value = entry}}))
      .then([&](bh::Result<bh::Value> outcome) { result = std::move(outcome); });
  host.wait_for([&] { return host.counted("started") == 4; }); // one new instance runs
  write_file(blocker, "");
  host.wait_for([&] { return result.has_value(); });
  CHECK_CONTAINS(reason_of(result.value()), "its start is blocked");
  BOOST_CHECK(of_each(host, 3, "version") == std::vector<std::int64_t>(3, 1));
  BOOST_CHECK_EQUAL(host.plugin("risky")["version"].string(), "1");
  BOOST_CHECK_EQUAL(host.plugin("risky")["cause"]["code"].string(), "kept_code");
}

BOOST_AUTO_TEST_CASE(an_upgrade_may_change_the_number_of_instances_or_make_a_pool) {
  RiskyHost host("isolation: process");
  for (const std::size_t instances : {2, 3}) {
    const bh::Value entry = yaml(host.config(fmt::format("instances: {}", instances)));
    bh::Result<bh::Value> result = bh::Value();
    upgrade_under_load(host, bh::Change::upgrade("risky", {{.value = entry}}), result);
    BOOST_CHECK_MESSAGE(result, reason_of(result));
    host.await_idle(instances);
    BOOST_CHECK_GT(host.asked("count"), 1); // the first has the state
  }
}

BOOST_AUTO_TEST_SUITE_END()
