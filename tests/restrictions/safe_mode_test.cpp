// Safe mode loads the library of no optional plugin into the host.
#include <boost/test/unit_test.hpp>

#include <algorithm>

#include "services/counter_host.hpp"

using namespace bulkhead::test;

BOOST_AUTO_TEST_SUITE(safe_mode)

struct SafeHost : CounterFiles, TestHost {
  SafeHost()
      : TestHost({.home = home.path(), .flags = BH_HOST_NO_STORED_REPORT | BH_HOST_SAFE_MODE}) {
    add({.id = "user", .needs = {{"counter"}}});
  }

  // In the host, it would end this test.
  const std::string deadly = "{id: deadly, use: " + quoted_binary("crash-on-load") + "}";
};

BOOST_FIXTURE_TEST_CASE(what_a_required_plugin_needs_still_runs_where_its_entry_says, SafeHost) {
  boot_yaml(CounterHost::config_of(deadly, counter("a"), "{id: user, use: user, required: true}"));
  BOOST_CHECK_EQUAL(state("user"), "active");
  BOOST_CHECK(state("a") == "active" && plugin("a")["pid"].is_null());
  BOOST_CHECK_EQUAL(call("counter", "who")->string(), "a");
  BOOST_CHECK(cause_of(*this, "deadly").starts_with("safe_mode: "));
}

BOOST_FIXTURE_TEST_CASE(nor_does_a_reload_load_one, SafeHost) {
  const std::string user = "{id: user, use: user, required: true}";
  boot_yaml(CounterHost::config_of(counter("a"), user));
  configure(yaml(CounterHost::config_of(counter("a"), deadly, user)));
  run(BH_PHASE_SETTLED);
  BOOST_CHECK(cause_of(*this, "deadly").starts_with("safe_mode: "));

  // That its old library was needed says nothing of its new one.
  configure(
      yaml(CounterHost::config_of("{id: a, use: " + quoted_binary("crash-on-load") + "}", user)));
  run(BH_PHASE_SETTLED);
  BOOST_CHECK_EQUAL(events_of(report(), "reload_rolled_back").size(), 1U);
  BOOST_CHECK_EQUAL(state("user"), "active");
}

BOOST_FIXTURE_TEST_CASE(nothing_starts_on_a_provider_before_it_is_known_to_be_needed, SafeHost) {
  const std::string user = "{id: user, use: user, required: true}";
  const std::string slow =
      "{id: slow, start_timeout: 1s, use: " + quoted_binary("hang-on-load") + "}";
  boot_yaml(CounterHost::config_of(counter("a"), slow, user));

  // The rollback reads both manifests, and that of `a` comes first.
  configure(yaml(CounterHost::config_of("{id: a, use: " + quoted_binary("no-entry") + "}", user)));
  run(BH_PHASE_SETTLED);
  BOOST_CHECK_EQUAL(events_of(report(), "reload_rolled_back").size(), 1U);
  BOOST_CHECK_EQUAL(state("user"), "active");
  BOOST_CHECK_EQUAL(std::ranges::count(trace, "start user"), 2);
}

BOOST_AUTO_TEST_SUITE_END()
