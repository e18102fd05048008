// What passes between a host and an MCP server, and what becomes of one that breaks the protocol.
#include <boost/test/unit_test.hpp>
#include <bulkhead/cpp/items.hpp>
#include <bulkhead/ext/description.h>

#include "programs/program_host.hpp"

using namespace bulkhead::test;

BOOST_AUTO_TEST_SUITE(program_protocol)

BOOST_AUTO_TEST_CASE(its_tools_are_described_methods_in_either_kind_of_version) {
  for (const std::string manner : {"plain", "modern", "banner"}) {
    const ProgramFiles files(manner);
    const ProgramHost host(files, "");
    BOOST_REQUIRE_MESSAGE(host.outcome() == BH_OUTCOME_READY, host.report_text());
    BOOST_CHECK_EQUAL(host.plugin("tools")["details"]["protocol"].string(),
                      manner == "modern" ? "2026-07-28" : "2024-11-05");
    BOOST_CHECK_EQUAL(host.methods().size(), 18U); // from two pages
    const bh::Value echo = host.methods().at(0);
    BOOST_CHECK_EQUAL(echo["summary"].string(), "Gives its request.");
    BOOST_CHECK_EQUAL(echo["details"].string(), "Gives its request.\nAll of it.");
    BOOST_CHECK_EQUAL(echo["annotations"]["mcp"]["title"].string(), "Echo");
    BOOST_CHECK(host.answer("echo", "count: 3")["params"]["arguments"] == yaml("count: 3"));
    BOOST_CHECK(host.answer("echo")["params"]["arguments"] == bh::map());
    CHECK_CONTAINS(failure_of(host.ask("echo", "count: x")), "argument: arguments.count must be");
    BOOST_CHECK(host.ask("odd"));
    CHECK_CONTAINS(host.logged(), "the tool odd are left to it to check");
    host.await_log(manner == "modern" ? "it listens" : "tools: it starts");
  }
}

BOOST_AUTO_TEST_CASE(a_tools_failure_fails_its_call_alone) {
  const ProgramFiles files;
  const ProgramHost host(files, "");
  const std::int64_t process = host.pid();
  BOOST_CHECK_EQUAL(failure_of(host.ask("fail")), "failed: no such city");
  BOOST_CHECK_EQUAL(failure_of(host.ask("refuse")), "argument: not so (MCP error -32602)");
  BOOST_CHECK_EQUAL(host.ask("big").status(), BH_ERROR_TOO_LARGE);
  const bh::Result<bh::Value> unknown = host.ask("ehco");
  BOOST_CHECK_EQUAL(unknown.status(), BH_ERROR_UNSUPPORTED);
  CHECK_CONTAINS(unknown.error().fix, "its tools are: echo, odd");
  BOOST_CHECK_EQUAL(host.pid(), process);
}

BOOST_AUTO_TEST_CASE(progress_reaches_a_caller_that_takes_items) {
  const ProgramFiles files;
  const ProgramHost host(files, "");
  const bh::ItemCall stream(host.context(), "tools", "progress");
  for (int step = 1; step <= 3; ++step) {
    const std::optional<bh::Value> item = *host.wait(stream.next());
    BOOST_CHECK(item.value() == bh::map({{"progress", step}, {"total", 3}}));
  }
  BOOST_CHECK_EQUAL((*host.wait(stream.reply()))["structuredContent"].integer_or(0), 3);
  BOOST_CHECK_EQUAL(host.answer("progress").integer_or(0), 3);
}

BOOST_AUTO_TEST_CASE(a_cancellation_reaches_the_server) {
  const ProgramFiles files;
  const ProgramHost host(files, "");
  const bh_handle call = host.context().call("tools", "hold", {}, [](const auto&) {});
  host.await_log("holding request 4"); // after the handshake and two pages
  host.context().cancel(call);
  host.await_log("cancelled request 4");
}

BOOST_AUTO_TEST_CASE(its_log_keeps_its_levels_and_its_requests_get_the_protocols_answers) {
  const ProgramFiles files;
  const ProgramHost host(files, "log_level: warning");
  host.ask("log").check();
  host.await_log("tools: disk: it is full");
  BOOST_CHECK_EQUAL(host.times_logged("chatter"), 0U);
  BOOST_CHECK(host.answer("ask", "for: ping")["result"] == bh::map());
  const bh::Value refusal = host.answer("ask", "for: sampling/createMessage");
  BOOST_CHECK_EQUAL(refusal["id"].string(), "q");
  BOOST_CHECK_EQUAL(refusal["error"]["code"].integer_or(0), -32601);
}

BOOST_AUTO_TEST_CASE(a_changed_list_of_tools_is_followed) {
  for (const char* const keys : {"", "instances: 1"}) {
    const ProgramFiles files;
    const ProgramHost host(files, keys);
    std::string described;
    const bh::Resource news =
        host.context().subscribe(BH_TOPIC_DESCRIBED, [&](const bh_event* event) {
          described = bh::View(event->value)["id"].string();
        });
    BOOST_CHECK_EQUAL(host.ask("extra").status(), BH_ERROR_UNSUPPORTED);
    host.ask("grow").check();
    BOOST_CHECK(host.ask("extra"));
    host.wait_for([&] { return described == "tools"; });
    BOOST_CHECK_EQUAL(host.methods().at(18)["name"].string(), "extra");
  }
}

BOOST_AUTO_TEST_CASE(a_server_that_does_not_speak_fails_alone_with_what_it_printed) {
  const char* const in_time = on_windows ? "start_timeout: 4s" : "start_timeout: 2s";
  for (const auto& [manner, keys, reason, printed] :
       {std::tuple("garbage", "", "no message of MCP", "Welcome to the server"),
        {"huge", "start_timeout: 1m", "a line of more than 64 MiB", "xxxxxxxx"},
        {"prompt", in_time, "did not finish starting", "Password:"},
        {"exits", "", "exited with status 3", "cannot find its module"},
        {"future", "", "version `2031-01-01` of MCP", "it starts"}}) {
    const ProgramFiles files(manner);
    const ProgramHost host(files, keys, "- {id: other, use: drill}");
    BOOST_CHECK_EQUAL(host.state("tools"), "failed");
    BOOST_CHECK_EQUAL(host.state("other"), "active");
    CHECK_CONTAINS(host.cause("message"), reason);
    CHECK_CONTAINS(host.cause("message"), printed);
  }
}

BOOST_AUTO_TEST_CASE(so_does_one_that_is_missing) {
  for (const char* const start : {"boot", "on-demand"}) {
    TestHost host;
    host.boot_yaml(fmt::format("plugins: [{{id: a, run: [no-such-server], start: {}}}]", start));
    BOOST_CHECK_EQUAL(host.plugin("a")["cause"]["code"].string(), "load_failed");
    CHECK_CONTAINS(host.plugin("a")["cause"]["message"].string(), "cannot run no-such-server");
  }
}

BOOST_AUTO_TEST_CASE(garbage_in_a_call_ends_it) {
  const ProgramFiles files;
  const ProgramHost host(files, "");
  CHECK_CONTAINS(failure_of(host.ask("garbage")), "debugging here");
  BOOST_CHECK_EQUAL(host.cause("code"), "bad_message");
}

BOOST_AUTO_TEST_SUITE_END()
