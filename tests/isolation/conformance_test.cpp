// The extensions as one plugin binary meets them. Every case runs with it in the host, and in a
// helper.
#include <boost/mpl/list.hpp>
#include <boost/test/unit_test.hpp>
#include <bulkhead/cpp/datagram.hpp>
#include <bulkhead/cpp/unix.hpp>
#include <bulkhead/ext/lock.h>
#include <bulkhead/ext/net.h>

#include "isolation/probe_host.hpp"
#include "support/platform.hpp"

using namespace bulkhead::test;

BOOST_AUTO_TEST_SUITE(conformance)

template <bool Isolated> struct Placed : ProbeHost {
  explicit Placed(const std::string& config = "{}")
      : ProbeHost(std::string(Isolated ? "isolation: process, " : "") + "config: " + config) {
    BOOST_REQUIRE_EQUAL(plugin("p")["isolation"].string(), Isolated ? "process" : "none");
  }
};
using Modes = boost::mpl::list<Placed<false>, Placed<true>>;

BOOST_AUTO_TEST_CASE_TEMPLATE(it_has_every_extension, Host, Modes) {
  const Host host;
  for (const std::string name :
       {"fs",   "fs-job", "items", "providers", "upgrade", "lock",    "monitor",
        "net",  "poll",   "quota", "report",    "spawn",   "stream",  "timer",
        "work", "yaml",   "data",  "datagram",  "unix",    "lending", "description"}) {
    const bool hosts = host.context().raw()->extension(host.context().raw(), (name + "/1").c_str());
    BOOST_CHECK_MESSAGE(hosts && host.ask("has", bh::map({{"id", name + "/1"}}))->bool_or(false),
                        name);
  }
  BOOST_CHECK(!host.ask("has", yaml("id: fs/2"))->bool_or(true));
}

BOOST_AUTO_TEST_CASE_TEMPLATE(it_speaks_in_the_log_and_the_report, Host, Modes) {
  const Host host;
  host.ask("speak", yaml("secret: hunter2hunter2")).check();
  host.await_state("degraded");
  BOOST_CHECK_EQUAL(cause_of(host, "p"), "reduced_function: hoarse");
  BOOST_CHECK_EQUAL(host.plugin("p")["details"], yaml("summary: talkative"));
  BOOST_CHECK_EQUAL(events_of(host.report(), "spoke").at(0)["plugin"].string(), "p");
  CHECK_CONTAINS(host.logged(), "p: the key is [secret]");
  BOOST_CHECK(!contains(host.logged(), "hunter2"));
}

BOOST_AUTO_TEST_CASE_TEMPLATE(it_changes_its_description_and_calls_are_checked_by_that, Host,
                              Modes) {
  const Host host;
  const auto demand = [&](const char* schema) {
    return host.ask("set_schema", bh::map({{"method", "has"}, {"schema", schema}}));
  };
  const auto has = [&] { return host.ask("has", yaml("id: fs/1")).status(); };
  BOOST_CHECK_EQUAL(has(), BH_OK);
  demand(R"({"required": ["more"]})").check();
  BOOST_CHECK_EQUAL(has(), BH_ERROR_ARGUMENT);
  BOOST_CHECK_EQUAL(host.describe("p")["provides"].at(0)["methods"].at(0)["name"].string(), "has");
  CHECK_CONTAINS(demand("{").error().reason, "is invalid");
  BOOST_CHECK_EQUAL(has(), BH_ERROR_ARGUMENT);
  demand(nullptr).check();
  BOOST_CHECK_EQUAL(has(), BH_OK);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(it_sees_the_report_of_its_host, Host, Modes) {
  const Host host;
  BOOST_CHECK_EQUAL(*host.ask("monitor", yaml("what: verdict")),
                    yaml("{outcome: ready, phase: settled}"));
  const bh::Value report = *host.ask("monitor", yaml("what: report"));
  BOOST_CHECK_EQUAL(report["instance"]["pid"], host.report()["instance"]["pid"]);
  CHECK_CONTAINS(std::string(host.ask("monitor", yaml("what: metrics"))->string()),
                 "\nbulkhead_plugin_state{plugin=\"p\",state=\"active\"} 1\n");
}

BOOST_AUTO_TEST_CASE_TEMPLATE(timers_jobs_and_posts_work, Host, Modes) {
  const Host host;
  BOOST_CHECK_GE(host.ask("wait", yaml("ms: 20"))->integer_or(0), 20);
  BOOST_CHECK_EQUAL(host.ask("job")->string(), "wrong_thread");
  BOOST_CHECK_EQUAL(host.ask("post")->string(), "posted");
}

BOOST_AUTO_TEST_CASE_TEMPLATE(files_sockets_and_children_count_against_its_limit, Host, Modes) {
  const Host host;
  write_file(host.home / "file", "text");
  const bh::Value file = bh::map({{"path", host.home / "file"}});
  BOOST_CHECK_EQUAL(host.ask("read_file", file)->bytes(), "text");
  const auto port = static_cast<std::uint32_t>(host.ask("listen")->integer_or(0));
  const auto connect = host.context().template extension<bh_net_ext>(BH_EXT_NET).connect;
  BOOST_CHECK(host.template await<bh::Resource>(host.context(), connect, "127.0.0.1", port, 0U));
  BOOST_CHECK_GT(host.ask("spawn", bh::map({{"program", test_binary("worker")}}))->integer_or(0),
                 0);
  BOOST_CHECK_EQUAL(host.ask("lease", yaml("count: 7")).status(), BH_ERROR_QUOTA);
  BOOST_CHECK(host.ask("lease", yaml("count: 6")));
  BOOST_CHECK_EQUAL(host.ask("read_file", file).status(), BH_ERROR_QUOTA);
  host.wait_for([&] { return host.plugin("p")["fds"]["denied"].integer_or(0) == 2; });
  BOOST_CHECK_EQUAL(host.plugin("p")["fds"]["peak"].integer_or(0), 8);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(it_serves_udp_and_unix_sockets, Host, Modes) {
  const Host host;
  const auto port = static_cast<std::uint32_t>(host.ask("echo_udp")->integer_or(0));
  const auto socket = *host.wait(bh::Datagrams(host.context()).connect("127.0.0.1", port));
  host.wait(socket.send("ping")).check();
  BOOST_CHECK_EQUAL(host.wait(socket.receive())->bytes, "ping");

  const std::string path = host.home / "socket";
  const bh::Result<bh::Value> listening = host.ask("greet_unix", bh::map({{"path", path}}));
  BOOST_REQUIRE_EQUAL(listening.status(), on_windows ? BH_ERROR_UNSUPPORTED : BH_OK);
  if (listening) {
    const auto client = *host.wait(bh::UnixSockets(host.context()).connect(path));
    BOOST_CHECK_EQUAL(*host.wait(client.read()),
                      std::to_string(host.report()["instance"]["pid"].integer_or(0)));
    BOOST_CHECK(exists(path));
    BOOST_CHECK(change(host, bh_runtime_disable, "p"));
    BOOST_CHECK(!exists(path));
  }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(its_data_directory_is_private_and_outlives_it, Host, Modes) {
  const Host host;
  const std::string directory(host.ask("data")->string());
  BOOST_CHECK_EQUAL(directory, host.context().home() + "/plugin-data/p");
  BOOST_CHECK(is_private(directory));
  write_file(directory + "/kept", "text");
  BOOST_CHECK(change(host, bh_runtime_restart, "p"));
  BOOST_CHECK_EQUAL(read_file(std::string(host.ask("data")->string()) + "/kept"), "text");
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_job_calls_and_a_stop_ends_its_wait, Host, Modes) {
  const Host host;
  BOOST_CHECK_EQUAL(host.ask("call_in_job", yaml("method: echo"))->string(), "from a job");
  host.context().call("probe", "call_in_job", yaml("method: hang"), [](const auto&) {});
  host.wait_for([&] { return host.mirrored.back() == "p hang"; });
  BOOST_CHECK(change(host, bh_runtime_disable, "p"));
  CHECK_CONTAINS(host.logged(), "p: destroyed\n");
}

BOOST_AUTO_TEST_CASE_TEMPLATE(it_gets_the_extensions_of_its_host, Host, Modes) {
  const Host host;
  BOOST_CHECK_EQUAL(*host.ask("reflect", yaml("[1]")), yaml("[1]"));
  BOOST_CHECK_EQUAL(host.mirrored.back(), "p reflect");
  constexpr bool isolated = std::is_same_v<Host, Placed<true>>;
  BOOST_CHECK_EQUAL(host.ask("has", yaml("id: test.in-memory/1"))->bool_or(isolated), !isolated);
  BOOST_CHECK_EQUAL(contains(host.logged(), "does not get the extension test.in-memory/1"),
                    isolated);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(its_locks_exclude_the_host_until_it_gives_up, Host, Modes) {
  const Host host;
  const std::string path = host.home / "shared";
  const bh_lock_options once{sizeof once, 0, 0, 0};
  const auto acquire = host.context().template extension<bh_lock_ext>(BH_EXT_LOCK).acquire;
  const auto take = [&] {
    return host.template await<bh::Resource>(host.context(), acquire, path.c_str(), &once);
  };
  host.ask("lock", bh::map({{"path", path}})).check();
  host.ask("append", bh::map({{"path", path}, {"text", "one "}})).check();
  host.ask("append", bh::map({{"path", path}, {"text", "two"}})).check();
  BOOST_CHECK_EQUAL(read_file(path), "one two");
  BOOST_CHECK_EQUAL(take().status(), BH_ERROR_BUSY);
  BOOST_CHECK_EQUAL(host.ask("give_up").status(), BH_ERROR_UNAVAILABLE);
  host.await_state("failed");
  BOOST_CHECK_EQUAL(cause_of(host, "p"), "gave_up: the disk is gone");
  const auto ours = take();
  BOOST_CHECK(ours);
}

BOOST_AUTO_TEST_SUITE_END()
