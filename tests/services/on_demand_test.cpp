// Plugins that start at their first call, and the cache of their manifests.
#include <boost/test/unit_test.hpp>

#include "services/counter_host.hpp"
#include "support/allocations.hpp"

using namespace bulkhead::test;

BOOST_AUTO_TEST_SUITE(on_demand)

const std::string waits = "start: on-demand, ";

BOOST_AUTO_TEST_CASE(it_is_healthy_without_a_process_and_starts_for_the_first_call) {
  for (const std::string place : both_places) {
    CounterHost host;
    BOOST_REQUIRE_EQUAL(
        host.boot_with(host.counter("a", "start: on-demand, config: {start_ms: 5}, " + place),
                       "{id: user, use: user}"),
        BH_OUTCOME_READY);
    BOOST_CHECK(host.state("a") == "idle" && host.state("user") == "active");
    BOOST_CHECK(host.plugin("a")["pid"].is_null());
    CHECK_CONTAINS(host.report_text(), "1 idle until called");
    host.trace.clear();
    auto first = host.context_of("user").call("counter", "add");
    BOOST_CHECK_EQUAL(host.wait(host.context_of("user").call("counter", "add"))->integer_or(0), 2);
    const bh::Value first_count = *host.wait(std::move(first));
    BOOST_CHECK_EQUAL(first_count.integer_or(0), 1);
    BOOST_CHECK_EQUAL(host.state("a"), "active");
    BOOST_CHECK_EQUAL(take_trace(host), "");
  }
}

BOOST_FIXTURE_TEST_CASE(a_start_that_fails_fails_the_call, CounterHost) {
  boot_with(counter("a", waits + "isolation: process, config: {fail: true}"));
  BOOST_CHECK_EQUAL(who(), "unavailable");
  run(BH_PHASE_SETTLED);
  CHECK_CONTAINS(cause_of(*this, "a"), "it fails in its start");
  BOOST_CHECK_EQUAL(outcome(), BH_OUTCOME_DEGRADED);
}

BOOST_FIXTURE_TEST_CASE(idle_plugins_take_no_descriptors, CounterHost) {
  std::string entries = counter("p", waits + "isolation: process, shared: counter");
  for (int index = 0; index < 60; ++index) {
    entries +=
        ", " + counter("p" + std::to_string(index), waits + "isolation: process, shared: counter");
  }
  BOOST_REQUIRE_EQUAL(boot_yaml("descriptors: {ceiling: 48}\n" + config_of(entries)),
                      BH_OUTCOME_READY);
  BOOST_CHECK_EQUAL(who("counter@p59"), "p59");
  BOOST_CHECK_EQUAL(state("p58"), "idle");
  const bh::Value descriptors = report()["descriptors"];
  BOOST_CHECK_EQUAL(descriptors["helper_reserve"].integer_or(0), 3);
  BOOST_CHECK_EQUAL(descriptors["runtime"].integer_or(0), 14); // a helper is within the budget
}

// Without a helper program, only the cache can know the manifest.
std::string version_seen(const CounterFiles& files, bool with_helper) {
  TestHost host({.home = files.home.path(), .helper = with_helper ? "" : files.home / "no-helper"});
  host.boot_yaml(CounterHost::config_of(files.counter("a", waits + "isolation: process")));
  return std::string(host.plugin("a")["version"].string_or("unknown"));
}

BOOST_FIXTURE_TEST_CASE(the_cache_follows_the_library_and_may_be_damaged_or_deleted, CounterFiles) {
  BOOST_CHECK_EQUAL(version_seen(*this, false), "unknown");
  BOOST_CHECK_EQUAL(version_seen(*this, true), "0000");
  BOOST_CHECK_EQUAL(version_seen(*this, false), "0000");
  install(7);
  BOOST_CHECK_EQUAL(version_seen(*this, false), "unknown");
  BOOST_CHECK_EQUAL(version_seen(*this, true), "0007");

  const std::string cache = home / ".bulkhead/manifests";
  const std::string whole = read_file(cache);
  std::string altered = whole;
  altered.replace(altered.rfind("0007"), 4, "0008");
  for (const std::string& damaged :
       {altered, whole.substr(0, whole.size() / 2), std::string(), std::string(99, '\0')}) {
    write_file(cache, damaged);
    BOOST_CHECK_EQUAL(version_seen(*this, true), "0007");
    BOOST_CHECK_EQUAL(version_seen(*this, false), "0007");
  }
  remove_file(cache);
  BOOST_CHECK_EQUAL(version_seen(*this, true), "0007");
}

// Allocations stand for work: a new plan would make some for every entry.
BOOST_AUTO_TEST_CASE(a_start_costs_the_same_among_ten_times_as_many_entries) {
  const auto cost_among = [](int entries) {
    CounterHost host;
    std::string all = host.counter("a", "isolation: process, start: on-demand");
    for (int number = 1; number < entries; ++number) {
      all += fmt::format(", {{id: p{}, use: drill, isolation: process, start: on-demand}}", number);
    }
    host.boot_with(all);
    const std::uint64_t before = allocations();
    BOOST_CHECK_EQUAL(host.who(), "a");
    host.wait(host.begin_change(bh::Change::restart("a"))).check();
    return allocations() - before;
  };
  BOOST_CHECK_LT(cost_among(500), cost_among(50) + 100);
}

BOOST_AUTO_TEST_SUITE_END()
