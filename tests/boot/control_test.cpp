// The control channel on every system. release/control_test.py has the commands, and bad clients.
#include <boost/test/unit_test.hpp>
#include <bulkhead/cpp/control.hpp>

#include "boot/scripts.hpp"
#include "support/program.hpp"

using namespace bulkhead::test;

BOOST_AUTO_TEST_SUITE(control_channel)

BOOST_AUTO_TEST_CASE(an_embedder_opts_in_and_is_steered) {
  const TemporaryDirectory home;
  const bh::RunningHost remote(home.path());
  BOOST_CHECK_THROW(bh::Host({.flags = BH_HOST_CONTROL}), bh::Exception);
  {
    TestHost without({.home = home.path()});
    without.boot_yaml("plugins: []");
    BOOST_CHECK_EQUAL(remote.send(yaml("command: report")).status(), BH_ERROR_NOT_FOUND);
  }
  TestHost host({.home = home.path(), .flags = BH_HOST_CONTROL});
  host.provide("mirror", 2, [](const bh::Call& call) { call.request.reply(call.arguments); });
  host.boot_yaml("plugins: [{id: a, use: drill}]");
  host.run_thread();

  BOOST_CHECK_EQUAL(*remote.send(yaml("command: services")),
                    yaml("[{service: mirror, version: 2, provider: '@host', state: active}]"));
  // It is larger than any buffer on the way.
  const bh::Value large = std::string(900'000, 'x');
  bh::Value call = yaml("{command: call, service: mirror, method: echo}");
  BOOST_CHECK(*remote.send(call.set("arguments", large)) == large);
  BOOST_CHECK_EQUAL(remote.send(call.set("arguments", bh::list({large, large}))).status(),
                    BH_ERROR_TOO_LARGE);
  BOOST_CHECK_EQUAL(remote.send(yaml("command: dance")).status(), BH_ERROR_UNSUPPORTED);

  std::vector<bh::Value> traced;
  const auto trace_one_call = [&](bh::View item) {
    if (item.is_null()) {
      remote.send(call.set("arguments", 7)).check();
    } else {
      traced.emplace_back(item);
    }
    return traced.empty();
  };
  BOOST_CHECK_EQUAL(remote.send(yaml("{command: trace, values: true}"), trace_one_call).status(),
                    BH_ERROR_CANCELLED);
  BOOST_CHECK_EQUAL(traced.at(0)["reply"], bh::Value(7));

  // The reload reads the value that the host was given, which is long gone.
  BOOST_CHECK_EQUAL((*remote.send(yaml("{command: disable, id: a}")))["state"].string(),
                    "disabled");
  CHECK_CONTAINS((*remote.send(yaml("command: reload")))["message"].string(),
                 "nothing has changed; still disabled by an operator: a");
  BOOST_CHECK_EQUAL((*remote.send(yaml("{command: enable, id: a}")))["state"].string(), "active");
  host.stop();
  host.join();
  BOOST_CHECK_EQUAL(remote.send(yaml("command: report")).status(), BH_ERROR_NOT_FOUND);
}

BOOST_AUTO_TEST_CASE(status_names_who_keeps_the_loop_and_then_sees_the_death) {
  const TemporaryDirectory home;
  write_file(home / "app.yaml", "plugins: [{id: hog, use: drill, config: {start: block}}]");
  Program host(command_line({"boot", home / "app.yaml", "--home", home.path()}));
  const auto status = [&] {
    return run_command({"status", "--json"}, {.environment = {"BULKHEAD_HOME=" + home.path()}});
  };
  Ended stuck;
  eventually([&] { return (stuck = status()).json()["verdict"].string() == "stuck"; });
  BOOST_CHECK_EQUAL(stuck.status, 1);
  CHECK_CONTAINS(stuck.out, "the loop is stuck in a callback of hog");
  host.kill();
  host.wait();
  BOOST_CHECK_EQUAL(status().json()["verdict"].string(), "dead");
}

BOOST_AUTO_TEST_CASE(metrics_escape_labels_add_up_buckets_and_repeat_no_series) {
  const auto method = [](std::string_view name) {
    return yaml("{service: s, errors: 1, total_ms: 1500, latency: [1, 2, 4]}").set("method", name);
  };
  const bh::Value usage =
      bh::map({{"methods", bh::list({method("a\"\\\n"), method("a\"\\\xff")})}});
  bh::Value report = yaml("{outcome: ready, latency_bounds_us: [1000, 500000]}");
  report.set("plugins", bh::list({bh::map({{"id", "p"}, {"usage", usage}})}));
  const std::string text = bh::RunningHost::report_to_metrics(report);
  const std::string labels = R"({plugin="p",service="s",method="a\"\\?")";
  for (const std::string& line :
       {"_bucket" + labels + ",le=\"0.001\"} 2\n", "_bucket" + labels + ",le=\"0.5\"} 6\n",
        "_bucket" + labels + ",le=\"+Inf\"} 14\n", "_sum" + labels + "} 3\n",
        "_count" + labels + "} 14\n"}) {
    CHECK_CONTAINS(text, "\nbulkhead_call_duration_seconds" + line);
  }
  BOOST_CHECK_THROW(bh::RunningHost::report_to_metrics(bh::map()), bh::Exception);
}

BOOST_AUTO_TEST_SUITE_END()
