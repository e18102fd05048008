// One service, many providers.
#include <boost/test/unit_test.hpp>
#include <bulkhead/cpp/providers.hpp>

#include "services/counter_host.hpp"

using namespace bulkhead::test;

BOOST_AUTO_TEST_SUITE(many_providers)

const std::string shares = "shared: counter, ";
const std::string user = "{id: user, use: user}";

BOOST_AUTO_TEST_CASE(one_library_runs_twice_and_each_call_reaches_whom_it_means) {
  for (const std::string place : both_places) {
    CounterHost host;
    const std::string keys = shares + place;
    BOOST_REQUIRE_EQUAL(host.boot_with(host.counter("a", keys),
                                       host.counter("b", "rank: 5, " + keys),
                                       host.counter("c@x", "bind: {counter: a}, " + keys)),
                        BH_OUTCOME_READY);
    BOOST_CHECK_EQUAL(host.who(), "b");
    BOOST_CHECK_EQUAL(host.who("counter@a"), "a");
    BOOST_CHECK_EQUAL(host.who("counter@c@x"), "c@x");
    BOOST_CHECK_EQUAL(host.who("counter@nobody"), "unavailable");
    BOOST_CHECK_EQUAL(host.call("counter@a", "service")->string(), "counter");
    const auto forwarded = [&](const char* by, const char* address) {
      return std::string(host.call(by, "forward", bh::Value(address))->string());
    };
    BOOST_CHECK_EQUAL(forwarded("counter@a", "counter"), "a");
    BOOST_CHECK_EQUAL(forwarded("counter@a", "counter@b"), "b");
    BOOST_CHECK_EQUAL(forwarded("counter@c@x", "counter"), "a");
    BOOST_CHECK_EQUAL(*host.call("counter", "providers"),
                      yaml("[{id: b, address: counter@b, version: 1, rank: 5},"
                           " {id: a, address: counter@a, version: 1, rank: 0},"
                           " {id: c@x, address: counter@c@x, version: 1, rank: 0}]"));
  }
}

BOOST_FIXTURE_TEST_CASE(one_without_the_mark_is_a_duplicate, CounterHost) {
  boot_with(counter("a", shares), counter("b", shares), counter("c"));
  BOOST_CHECK(state("a") == "active" && state("b") == "active");
  CHECK_CONTAINS(cause_of(*this, "c"), "duplicate_provider");
  CHECK_CONTAINS(plugin("c")["cause"]["fix"].string(), "`shared: [counter]`");
}

BOOST_FIXTURE_TEST_CASE(a_dependent_runs_while_any_provider_does, CounterHost) {
  boot_with(counter("a", shares + "rank: 1"), counter("b", shares), user);
  std::string changes;
  const bh::Resource following =
      bh::Providers(context(), "counter").follow([&](std::string_view id, bool up) {
        changes.append(up ? "+" : "-").append(id);
      });
  trace.clear();
  static_cast<void>(call("counter", "give_up"));
  await_state("a", "failed");
  BOOST_CHECK_EQUAL(who(context_of("user")), "b");
  BOOST_CHECK(change(*this, bh_runtime_restart, "a"));
  BOOST_CHECK_EQUAL(who(context_of("user")), "a");
  BOOST_CHECK(change(*this, bh_runtime_disable, "a"));
  BOOST_CHECK_EQUAL(take_trace(*this), "");
  BOOST_CHECK(change(*this, bh_runtime_disable, "b"));
  BOOST_CHECK_EQUAL(take_trace(*this), "stop user, destroy user");
  BOOST_CHECK_EQUAL(plugin("user")["waiting_for"], yaml("[a, b]"));
  BOOST_CHECK_EQUAL(changes, "-a+a-a-b");
}

BOOST_FIXTURE_TEST_CASE(a_bound_caller_depends_on_that_one_alone, CounterHost) {
  boot_with(counter("a", shares + "rank: 1"), counter("b", shares),
            "{id: user, use: user, bind: {counter: b}}");
  BOOST_CHECK_EQUAL(who(context_of("user")), "b");
  BOOST_CHECK_EQUAL(who(context_of("user"), "counter@a"), "a");
  BOOST_CHECK(change(*this, bh_runtime_disable, "b"));
  BOOST_CHECK_EQUAL(state("user"), "waiting");
}

BOOST_FIXTURE_TEST_CASE(a_new_rank_needs_no_restart, CounterHost) {
  boot_with(counter("a", shares), counter("b", shares));
  BOOST_CHECK_EQUAL(call("counter@b", "add")->integer_or(0), 1);
  configure(yaml(config_of(counter("a", shares + "rank: -1"), counter("b", shares))));
  run(BH_PHASE_SETTLED);
  BOOST_CHECK_EQUAL(number("count"), 1);
}

BOOST_FIXTURE_TEST_CASE(a_plain_name_passes_over_a_version_that_the_caller_cannot_use,
                        CounterHost) {
  add({.id = "newer", .provides = {{"counter", 2, BH_SERVICE_SHARED}}},
      {.serve = [](bh::Context, const bh::Call& call) { call.request.reply("newer"); }});
  add({.id = "picky", .needs = {{"counter", 1, 1}}});
  boot_with(counter("a", shares), "{id: newer, use: newer, rank: 9}", "{id: picky, use: picky}");
  BOOST_CHECK_EQUAL(who(), "newer");
  BOOST_CHECK_EQUAL(who(context_of("picky")), "a");
}

BOOST_FIXTURE_TEST_CASE(the_last_provider_of_a_required_plugin_stays, CounterHost) {
  boot_with(counter("a", shares), counter("b", shares), "{id: user, use: user, required: true}");
  BOOST_CHECK(change(*this, bh_runtime_disable, "a"));
  BOOST_CHECK_EQUAL(change(*this, bh_runtime_disable, "b").status(), BH_ERROR_STATE);
}

BOOST_FIXTURE_TEST_CASE(wants_orders_the_start_and_survives_an_absence, CounterHost) {
  add({.id = "plain"});
  boot_with("{id: first, use: plain, wants: [slow, broken, nobody]}",
            counter("slow", "config: {start_ms: 5}"),
            counter("broken", shares + "config: {fail: true}"));
  BOOST_CHECK_EQUAL(state("first"), "active");
  BOOST_CHECK_GE(plugin("first")["start_at_ms"].double_or(0),
                 plugin("slow")["start_at_ms"].double_or(0) + 4);
  trace.clear();
  BOOST_CHECK(change(*this, bh_runtime_disable, "slow"));
  BOOST_CHECK_EQUAL(take_trace(*this), "");
}

BOOST_FIXTURE_TEST_CASE(a_wrong_name_fails_that_plugin_alone, CounterHost) {
  add({.id = "plain"});
  boot_with(counter("a", shares), counter("b", "shared: [counter, conter]"),
            "{id: c, use: plain, bind: {counter: z}}", "{id: d, use: plain, bind: {other: a}}");
  BOOST_CHECK_EQUAL(state("a"), "active");
  CHECK_CONTAINS(cause_of(*this, "b"), "`shared` names the service `conter`");
  CHECK_CONTAINS(cause_of(*this, "c"), "to z, which is not in the config");
  CHECK_CONTAINS(cause_of(*this, "d"), "to a, which does not provide that service");
}

BOOST_AUTO_TEST_SUITE_END()
