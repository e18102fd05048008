// An isolated plugin goes wrong, and the host serves on.
#include <boost/test/unit_test.hpp>
#include <bulkhead/ext/lock.h>

#include <filesystem>

#include "isolation/probe_host.hpp"
#include "support/platform.hpp"
#include "support/program.hpp"

using namespace bulkhead::test;

BOOST_AUTO_TEST_SUITE(containment)

void check_contained(const std::string& settings, std::string_view cause) {
  TestHost host;
  host.add({.id = "plain", .provides = {{"plain"}}},
           {.serve = [](bh::Context, const bh::Call& call) { call.request.reply(); }});
  host.boot_yaml("plugins: [{id: core, use: plain, required: true},"
                 " {id: d, use: drill, isolation: process, " +
                 settings + "}]");
  host.wait_for([&] { return host.state("d") == "failed"; });
  CHECK_CONTAINS(cause_of(host, "d"), cause);
  BOOST_CHECK_EQUAL(host.outcome(), BH_OUTCOME_DEGRADED);
  BOOST_CHECK(host.call("plain", "anything"));
  BOOST_CHECK_EQUAL(host.report()["descriptors"]["in_use"].integer_or(-1), 0);
}

BOOST_AUTO_TEST_CASE(a_crash_is_reported_with_the_last_output) {
  check_contained("config: {start: crash}", "crashed: it crashed with ");
  check_contained("config: {then: crash}", "its last output:\n  drill: crashing");
}

BOOST_AUTO_TEST_CASE(an_exit_a_blocked_loop_and_a_leak) {
  check_contained("config: {then: exit}", "exited: it exited with status 7");
  check_contained("config: {then: block}, heartbeat_timeout: 200ms", "heartbeat_missed: ");
  check_contained("config: {start: block}, start_timeout: 300ms, stop_timeout: 1s",
                  "start_timeout: ");
  check_contained("config: {then: leak}, fds: {limit: 12}",
                  on_windows ? "`fds.limit`" : "descriptor");
}

BOOST_AUTO_TEST_CASE(a_crash_fails_pending_calls_and_frees_locks) {
  const ProbeHost host("isolation: process");
  const std::string path = host.home / "shared";
  host.ask("lock", bh::map({{"path", path}})).check();
  bh_status pending = BH_OK;
  host.context().call("probe", "hang", {}, [&](const auto& reply) { pending = reply.status(); });
  BOOST_CHECK_EQUAL(host.ask("abort").status(), BH_ERROR_CRASHED);
  BOOST_CHECK_EQUAL(pending, BH_ERROR_UNAVAILABLE);
  host.await_state("failed");
  const bh_lock_options once{sizeof once, 0, 0, 0};
  BOOST_CHECK(host.await<bh::Resource>(host.context(),
                                       host.context().extension<bh_lock_ext>(BH_EXT_LOCK).acquire,
                                       path.c_str(), &once));
}

BOOST_AUTO_TEST_CASE(its_output_goes_to_the_log_and_disturbs_nothing) {
  const ProbeHost host("isolation: process");
  BOOST_CHECK(host.ask("print"));
  host.wait_for([&] { return contains(host.logged(), "p: a line on stderr\n"); });
  CHECK_CONTAINS(host.logged(), "p: a line on stdout\n");
}

BOOST_AUTO_TEST_CASE(output_does_not_overtake_the_secret_that_was_concealed_before_it) {
  const ProbeHost host("isolation: process");
  const std::string printed = host.home / "printed";
  host.context().call("probe", "blurt",
                      bh::map({{"secret", "open-sesame"}, {"then_create", printed}}),
                      [](const auto&) {});
  host.step(0);
  eventually([&] { return exists(printed); });
  host.wait_for([&] { return contains(host.logged(), "the key is "); });
  BOOST_CHECK(contains(host.logged(), "the key is [secret]"));
}

BOOST_AUTO_TEST_CASE(a_long_line_of_output_is_not_broken_inside_a_secret) {
  const ProbeHost host("isolation: process");
  const std::string secret = "0123456789abcdefghijABCDEFGHIJ";
  host.context().conceal(secret);
  for (const std::size_t before_the_break : {1, 11, 20, 30}) {
    const std::string end = "end " + std::to_string(before_the_break) + ";";
    std::string line(std::size_t{16} * 1024 - before_the_break, '.');
    host.ask("print", bh::Value(line.append(secret).append(end))).check();
    host.wait_for([&] { return contains(host.logged(), end); });
    BOOST_CHECK_MESSAGE(!contains(host.logged(), "GHIJ" + end), before_the_break);
  }
}

BOOST_AUTO_TEST_CASE(a_restart_picks_up_a_new_binary) {
  const TemporaryDirectory directory;
  const std::string library = directory / "plugin.so";
  write_file(library, read_file(test_binary("probe")));
  const ProbeHost host("isolation: process", library);
  BOOST_CHECK(host.ask("echo"));
  std::filesystem::rename(library, directory / "old.so");
  write_file(library, read_file(built_binary("examples/minimal-plugin/greeter")));
  BOOST_CHECK(change(host, bh_runtime_restart, "p"));
  BOOST_CHECK_EQUAL(host.plugin("p")["version"].string(), "1.0.0");
  BOOST_CHECK_EQUAL(host.call("greeter", "greet")->string(), "Hello, stranger!");
}

BOOST_AUTO_TEST_CASE(every_bundled_plugin_can_be_isolated) {
  const TemporaryDirectory home;
  TestHost host({.home = home.path()});
  BOOST_CHECK_EQUAL(host.boot_yaml(R"(plugins:
    - {id: c, use: credentials, isolation: process}
    - {id: s, use: session-cache, isolation: process}
    - {id: w, use: sentinel, isolation: process})"),
                    BH_OUTCOME_READY);
  host.call("credentials", "set", yaml("{name: KEY, value: something}")).check();
  CHECK_CONTAINS(read_file(home / ".credentials.yaml"), "KEY: something");
  BOOST_CHECK(host.call("sessions", "list").status() == BH_OK);
}

BOOST_AUTO_TEST_CASE(a_plugin_that_the_host_linked_in_cannot_be) {
  TestHost host;
  host.add({.id = "own"});
  const auto refused =
      bh::Host::attempt(bh_runtime_configure, host.raw(),
                        yaml("plugins: [{id: a, use: own, isolation: process}]").raw());
  BOOST_CHECK_EQUAL(refused.status(), BH_ERROR_CONFIG);
  CHECK_CONTAINS(refused.error().reason, "`own` is linked into the host");
}

BOOST_AUTO_TEST_CASE(a_helper_that_is_missing_or_is_none_fails_the_plugin_alone,
                     *native_only(no_spawn_errors)) {
  for (const auto& [helper, cause] : {std::pair(std::string("/no/such/helper"), "helper_failed: "),
                                      {test_binary("worker"), "exited: "}}) {
    TestHost host({.helper = helper});
    BOOST_CHECK_EQUAL(host.boot_yaml("plugins: [{id: a, use: drill, isolation: process}]"),
                      BH_OUTCOME_DEGRADED);
    CHECK_CONTAINS(cause_of(host, "a"), cause);
  }
}

BOOST_AUTO_TEST_CASE(helpers_and_their_children_end_when_the_host_is_killed,
                     *native_only(no_subreaper)) {
  const TemporaryDirectory home;
  write_file(home / "app.yaml",
             "plugins: [{id: stuck, use: drill, isolation: process, heartbeat_timeout: 1h,"
             " config: {then: block, after_ms: 0}}, {id: p, isolation: process, use: " +
                 quoted_binary("probe") + ", config: {child: " + quoted_binary("worker") + "}}]");
  Program host(command_line({"boot", home / "app.yaml", "--home", home.path(), "--json"}));
  eventually([&] { return host.out().ends_with("}\n"); });
  const bh::Value report = Ended{0, host.out(), host.err()}.json();
  const std::int64_t processes[] = {plugin_entry(report, "stuck")["pid"].integer_or(0),
                                    plugin_entry(report, "p")["pid"].integer_or(0),
                                    plugin_entry(report, "p")["details"]["child"].integer_or(0)};
  BOOST_CHECK(std::ranges::all_of(processes, is_running));
  host.kill();
  eventually([&] { return std::ranges::none_of(processes, is_running); });
}

BOOST_AUTO_TEST_SUITE_END()
