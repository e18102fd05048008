// What the report, a cause and `check` say of what a sandbox has refused.
#include "sandbox/escape_host.hpp"
#include "support/program.hpp"

using namespace bulkhead;
using namespace bulkhead::test;

BOOST_AUTO_TEST_SUITE(sandbox_denials, *needs_broker())

BOOST_FIXTURE_TEST_CASE(the_line_in_the_report_grants_what_was_denied, EscapeScene) {
  const QuietServer tcp(SOCK_STREAM);
  const QuietServer udp(SOCK_DGRAM);
  const QuietServer local(SOCK_STREAM, root / "out/socket");
  for (const Route& route : std::vector<Route>{{"fs.read", "@/out/secret"},
                                               {"fs.list", "@/out"},
                                               {"fs.replace", "@/out/a"},
                                               {"fs.remove", "@/out/b"},
                                               {"fs.make_directory", "@/home/x/y"},
                                               {"lock.read", "@/out/c"},
                                               {"lock.replace", "@/home/state"},
                                               {"net.connect", "", tcp.port},
                                               {"net.listen"},
                                               {"tcp", "", tcp.port},
                                               {"udp", "", udp.port},
                                               {"bind"},
                                               {"unix", "@/out/socket"},
                                               {"fork"},
                                               {"chmod", "@/out/a"},
                                               {"datagram.connect", "", udp.port},
                                               {"datagram.bind"},
                                               {"unix.connect", "@/out/socket"},
                                               {"unix.listen", "@/in/socket"},
                                               {"spawn.cat", "/dev/null"},
                                               {"call", "", 0, "closed"},
                                               {"monitor.report"},
                                               {"publish", "", 0, "a: b"}}) {
    const EscapeHost host(*this, "sandbox: true");
    host.check_closed({route, route});
    const Value denials = host.plugin("p")["sandbox"]["denials"];
    BOOST_REQUIRE_MESSAGE(denials.size() != 0, route.name << " is not in the report");
    const std::string line(denials.at(0)["grant"].string());
    BOOST_CHECK_MESSAGE(denials.at(0)["count"].integer_or(0) >= 2, route.name << ": " << denials);
    CHECK_CONTAINS(host.report_text(), "put `" + line + "` in its `sandbox`");
    EscapeHost(*this, "sandbox: {" + line + "}").check_open({route});
  }
}

BOOST_FIXTURE_TEST_CASE(the_list_of_denials_is_bounded, EscapeScene) {
  const EscapeHost host(*this, "sandbox: true");
  for (int number = 0; number < 40; ++number) {
    host.check_closed({{"call", "", 0, "service" + std::to_string(number)}});
  }
  BOOST_CHECK_EQUAL(host.plugin("p")["sandbox"]["denials"].size(), 32U);
  BOOST_CHECK_EQUAL(host.plugin("p")["sandbox"]["unlisted_denials"].integer_or(0), 8);
  CHECK_CONTAINS(host.logged(), "does not let it call service39");
}

BOOST_FIXTURE_TEST_CASE(explain_names_the_files_of_its_own_system_calls, EscapeScene) {
  remove_file(root / "plugins/secret"); // which its constructor tries
  for (const Route& route : std::vector<Route>{{"read", "@/out/secret"},
                                               {"write", "@/out/a"},
                                               {"write", "@/out/new"},
                                               {"truncate", "@/out/a"},
                                               {"unlink", "@/out/b"},
                                               {"rename", "@/out/c", 0, "@/out/e"},
                                               {"fs.read", "@/out/secret"}}) {
    const EscapeHost host(*this, "sandbox: {explain: true}");
    host.check_closed({route});
    const Value denials = host.plugin("p")["sandbox"]["denials"];
    BOOST_REQUIRE_MESSAGE(denials.size() == 1, route.name << ": " << denials);
    const EscapeHost granted(*this, "sandbox: {explain: true, " +
                                        std::string(denials.at(0)["grant"].string()) + "}");
    granted.check_open({route});
    BOOST_CHECK_EQUAL(granted.denials(), "");
  }
}

BOOST_FIXTURE_TEST_CASE(explain_tells_of_a_granted_file_that_was_replaced, EscapeScene) {
  const EscapeHost host(
      *this, "sandbox: {explain: true, read: ['@/out/a', '@/plugins'], write: '@/late'}");
  host.check_open({{"read", "@/out/a"}});
  rename_file(root / "out/b", root / "out/a");
  write_file(root / "late/file", "");
  host.check_closed({{"read", "@/out/a"}, {"write", "@/late/file"}});
  CHECK_CONTAINS(
      host.denials(2),
      filled("read @/out/a until it restarts, since @/out/a was made or replaced after its start | "
             R"(read: ["@/out/a", "@/plugins", "@/out"])"));
}

BOOST_FIXTURE_TEST_CASE(what_no_grant_allows_is_named_without_one, EscapeScene) {
  const EscapeHost host(*this, "sandbox: {explain: true}");
  host.check_closed({{"shared_memory"}, {"interfaces"}});
  CHECK_CONTAINS(host.denials(), "list the network interfaces");
  CHECK_CONTAINS(host.denials(), "make the system call shmget | \n");
}

BOOST_FIXTURE_TEST_CASE(a_failure_after_a_denial_has_it_in_its_cause, EscapeScene) {
  const QuietServer server(SOCK_STREAM);
  const EscapeHost host(*this, "sandbox: true");
  host.check_closed({{"tcp", "", server.port}});
  BOOST_CHECK(!host.take({"exit"}));
  host.wait_for([&] { return host.state("p") == "failed"; });
  const Value cause = host.plugin("p")["cause"];
  CHECK_CONTAINS(cause["message"].string(),
                 "its sandbox had not let it connect to " + server.at("127.0.0.1"));
  CHECK_CONTAINS(cause["fix"].string(), "`connect: [\"" + server.at("127.0.0.1") + "\"]`");
}

BOOST_FIXTURE_TEST_CASE(a_failure_without_one_points_to_explain, EscapeScene) {
  const EscapeHost host(*this, "sandbox: true");
  BOOST_CHECK(!host.take({"exit"}));
  host.wait_for([&] { return host.state("p") == "failed"; });
  CHECK_CONTAINS(host.plugin("p")["cause"]["fix"].string(), "`explain: true`");
}

BOOST_FIXTURE_TEST_CASE(check_names_them_too, EscapeScene) {
  const std::string call = filled(R"(try={"route": "read", "path": "@/out/secret"})");
  const Ended ended = run_command({"check", root / "plugins/p.so", "--call", call, "--timeout",
                                   "60s", "--trial", "start and stop", "--home", root / "home"});
  CHECK_CONTAINS(ended.out, filled(R"(read @/out/secret; to grant that: read: ["@/out/secret"])"));
}

BOOST_AUTO_TEST_SUITE_END()
