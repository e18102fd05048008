// `isolation: auto`: in the host, until the evidence is against it.
#include <boost/test/unit_test.hpp>
#include <bulkhead/cpp/net.hpp>

#include "services/counter_host.hpp"
#include "support/platform.hpp"
#include "support/program.hpp"

using namespace bulkhead::test;

BOOST_AUTO_TEST_SUITE(auto_isolation)

std::string placement(const TestHost& host) {
  return std::string(host.plugin("a")["isolation"].string());
}

BOOST_FIXTURE_TEST_CASE(
    a_leaker_is_moved_before_the_table_fills_and_no_call_is_lost, CounterHost,
    *posix_only("Windows counts its handles too slowly to do so as a plugin runs")) {
  boot_with(counter("a", "isolation: auto, config: {file: '" + library + "'}"),
            "{id: user, use: user}");
  BOOST_CHECK_EQUAL(placement(*this), "none");
  trace.clear();
  constexpr int calls = 5000;
  int answered = 0;
  int failed = 0;
  for (int call = 0; call < calls; ++call) {
    context_of("user").call("counter", "leak", {},
                            [&](const auto& reply) { ++(reply ? answered : failed); });
  }
  wait_for([&] { return answered + failed == calls; });
  BOOST_CHECK_EQUAL(failed, 0);
  BOOST_CHECK_EQUAL(placement(*this), "process");
  BOOST_CHECK_EQUAL(number("count"), calls);
  BOOST_CHECK_LT(report()["descriptors"]["unaccounted"].integer_or(calls),
                 100); // leaked in the host
  BOOST_CHECK_EQUAL(take_trace(*this), "");
  CHECK_CONTAINS(report_text(), "isolated, since it opened descriptors outside its quota");
  BOOST_CHECK_EQUAL(outcome(), BH_OUTCOME_READY);
}

BOOST_FIXTURE_TEST_CASE(one_that_blocks_stays_isolated_until_its_library_changes, CounterFiles) {
  const std::string config =
      "watchdog: 40ms\n" + CounterHost::config_of(counter("a", "isolation: auto"));
  {
    TestHost host({.home = home.path()});
    host.boot_yaml(config);
    auto under_way = host.context().call("counter", "add", bh::Value(400));
    host.call("counter", "block", bh::Value(300)).check();
    host.wait_for([&] { return placement(host) == "process"; });
    host.wait(std::move(under_way)).check();
    BOOST_CHECK_EQUAL(host.call("counter", "count")->integer_or(-1), 1);
    CHECK_CONTAINS(events_of(host.report(), "moved_to_helper").at(0)["message"].string(),
                   "kept the loop");
  }
  const auto next_boot = [&] {
    TestHost host({.home = home.path()});
    host.boot_yaml(CounterHost::config_of(counter("a", "isolation: auto")));
    return placement(host) + " " + std::string(host.plugin("a")["isolated_because"].string());
  };
  BOOST_CHECK_EQUAL(next_boot(), "process it kept the loop for more than 40 ms");
  BOOST_CHECK_EQUAL(next_boot(), "process it kept the loop for more than 40 ms");
  install(1);
  BOOST_CHECK_EQUAL(next_boot(), "none ");
}

BOOST_FIXTURE_TEST_CASE(a_move_hands_over_the_state_and_the_listeners_or_does_not_happen,
                        CounterHost) {
  boot_yaml("watchdog: 40ms\n" +
            config_of(counter("a", "isolation: auto, config: {listen: true}")));
  call("counter", "saving", bh::Value("fails")).check();
  const std::int64_t port = number("port");
  BOOST_CHECK_EQUAL(number("add"), 1);
  call("counter", "block", bh::Value(300)).check();
  wait_for([&] { return !events_of(report(), "move_failed").empty(); });
  BOOST_CHECK(placement(*this) == "none" && number("add") == 2);

  call("counter", "saving", bh::Value("works")).check();
  call("counter", "block", bh::Value(300)).check();
  wait_for([&] { return placement(*this) == "process"; });
  BOOST_CHECK(number("add") == 3 && number("port") == port);
  const bh::TcpConnection server =
      *wait(bh::Network(context()).connect("127.0.0.1", static_cast<std::uint32_t>(port)));
  wait(server.write("+")).check();
  BOOST_CHECK_EQUAL(*wait(server.read()), "k");
}

BOOST_AUTO_TEST_CASE(one_that_has_crashed_its_host_stays_isolated_after_a_clean_run) {
  const TemporaryDirectory home;
  const auto boot = [&](const std::string& settings) {
    write_file(home / "app.yaml", "plugins: [{id: a, isolation: auto, use: " +
                                      quoted_binary("doomed") + ", config: {" + settings + "}}]");
    return run(
        command_line({"boot", home / "app.yaml", "--home", home.path(), "--json", "--once"}));
  };
  boot("in: start, by: fault");
  for (int later = 0; later < 2; ++later) {
    BOOST_CHECK_EQUAL(plugin_entry(boot("").json(), "a")["isolated_because"].string(),
                      "it ended an earlier boot");
  }
}

BOOST_AUTO_TEST_SUITE_END()
