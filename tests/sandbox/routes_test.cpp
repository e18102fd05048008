// Each route out of a sandbox, toward files and loopback servers of the test's own.
#include <boost/test/unit_test.hpp>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include <filesystem>
#include <thread>

#include "isolation/wire.hpp"
#include "os/posix/descriptor.hpp"
#include "sandbox/escape_host.hpp"
#include "services/counter_host.hpp"
#include "supervisor/life/cause.hpp"
#include "support/program.hpp"

using namespace bulkhead;
using namespace bulkhead::test;

BOOST_AUTO_TEST_SUITE(sandbox_routes, *needs_landlock(1))

BOOST_FIXTURE_TEST_CASE(it_is_in_force_in_a_constructor_and_for_the_manifest_alone, EscapeScene) {
  for (const auto& [sandbox, result] : {std::pair("true", "confined"), {"false", "escaped"}}) {
    const std::string key = std::string("sandbox: ") + sandbox;
    BOOST_CHECK_EQUAL(EscapeHost(*this, key).plugin("p")["version"].string(), result);
    write_file(root / "app.yaml", "plugin_folders: [{path: plugins, " + key + "}]");
    const Value plan = run_command({"validate", root / "app.yaml", "--json"}).json();
    BOOST_CHECK_EQUAL(plugin_entry(plan, "p")["version"].string(), result);
  }
}

BOOST_FIXTURE_TEST_CASE(files_outside_the_grants, EscapeScene) {
  std::filesystem::create_symlink(root / "out/secret", root / "in/link");
  std::filesystem::create_symlink(root / "out", root / "in/folder");
  const std::string host = "/proc/" + std::to_string(::getpid());
  const os::Descriptor memory(::memfd_create("private", MFD_CLOEXEC));
  const std::string memory_path = host + "/fd/" + std::to_string(memory.get());
  check_closed_only_by(*this, "{write: ['@/in']}",
                       {{"read", "@/out/secret"},
                        {"read", "@/in/link"},
                        {"read", "@/in/../out/secret"},
                        {"read", host + "/environ"},
                        {"read", memory_path},
                        {"thread_read", "@/out/secret"},
                        {"write", "@/out/new"},
                        {"write", "@/in/folder/new"},
                        {"write", "@/plugins/p.so"},
                        {"chmod", "@/out/secret"},
                        {"touch", "@/out/secret"},
                        {"truncate", "@/out/a"},
                        {"unlink", "@/out/a"},
                        {"rename", "@/out/b", 0, "@/in/b"},
                        {"link", "@/out/secret", 0, "@/in/hard"},
                        {"fs.read", "@/in/link"},
                        {"fs.list", "@/out"},
                        {"fs.replace", "@/out/c"},
                        {"fs.remove", "@/out/c"},
                        {"fs.make_directory", "@/out/made"},
                        {"lock.read", "@/out/secret"},
                        {"lock.read", "@/in/link"},
                        {"lock.read", memory_path},
                        {"lock.inspect", "@/out/secret"},
                        {"lock.replace", "@/in/folder/d"},
                        {"lock.replace", "@/in/link"}});
}

BOOST_FIXTURE_TEST_CASE(files_within_the_grants, EscapeScene) {
  const EscapeHost host(*this, "sandbox: {read: ['@/out/secret', '@/plugins'],"
                               " write: ['@/in', '@/out/a', $BULKHEAD_HOME/made/]}");
  host.check_open({{"read", "@/out/secret"},
                   {"fs.list", "@/plugins"},
                   {"lock.read", "@/out/secret"},
                   {"lock.inspect", "@/out/secret"},
                   {"write", "@/in/new"},
                   {"fs.replace", "@/in/file"},
                   {"lock.replace", "@/in/file"},
                   {"lock.replace", "@/out/a"},
                   {"write", "@/home/made/new"},
                   {"data"}});
  host.check_closed({{"write", "@/out/secret"},
                     {"read_truncating", "@/out/secret"},
                     {"lock.replace", "@/out/secret"},
                     {"lock.replace", "@/plugins/secret"},
                     {"lock.read", "@/out/b"},
                     {"write", "@/home/plugin-data/other"}});
  BOOST_CHECK_EQUAL(read_file(root / "out/a"), "changed");
  BOOST_CHECK_EQUAL(read_file(root / "out/secret"), "out/secret");
  BOOST_CHECK_EQUAL(read_file(root / "home/plugin-data/p/kept"), "kept");
  host.wait_for([&] { return !exists(root / "out/a.lock") && !exists(root / "in/file.lock"); });
}

BOOST_FIXTURE_TEST_CASE(a_link_that_is_swapped_meanwhile_does_not_mislead_the_host, EscapeScene) {
  std::filesystem::create_directory(root / "in/own");
  write_file(root / "in/own/secret", "its own");
  std::filesystem::create_symlink(root / "out", root / "in/other");
  const EscapeHost host(*this, "sandbox: {write: ['@/in']}");
  const std::jthread swapping([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      ::renameat2(AT_FDCWD, (root / "in/own").c_str(), AT_FDCWD, (root / "in/other").c_str(),
                  RENAME_EXCHANGE);
      std::this_thread::yield();
    }
  });
  // Until the kernel has refused what passed the check of the path.
  int refused_by_kernel = 0;
  host.wait_for([&] {
    const Result<Value> read = host.take({"lock.read", "@/in/own/secret"});
    BOOST_REQUIRE(!read || read->string() == "its own");
    refused_by_kernel += !read && contains(read.error().reason, "permission denied") ? 1 : 0;
    return refused_by_kernel >= 3;
  });
}

BOOST_FIXTURE_TEST_CASE(a_link_that_it_left_does_not_widen_the_next_instance, EscapeScene) {
  const EscapeHost host(*this, "sandbox: {write: ['@/in'], read: ['@/in/photos']}");
  host.check_open({{"symlink", "@/out", 0, "@/in/photos"}});
  static_cast<void>(change(host, bh_runtime_restart, "p"));
  CHECK_CONTAINS(cause_of(host, "p"), filled("sandbox_failed: the grant of @/in/photos leads to"));
}

BOOST_FIXTURE_TEST_CASE(no_socket_without_a_grant, EscapeScene) {
  const QuietServer tcp(SOCK_STREAM);
  const QuietServer udp(SOCK_DGRAM);
  const QuietServer local(SOCK_STREAM, root / "in/stream");
  const QuietServer datagrams(SOCK_DGRAM, root / "in/datagrams");
  check_closed_only_by(*this, "{write: ['@/in']}",
                       {{"tcp", "", tcp.port},
                        {"bind"},
                        {"udp", "", udp.port},
                        {"unix", "@/in/stream"},
                        {"datagram_pair", "@/in/datagrams"},
                        {"net.connect", "", tcp.port},
                        {"net.listen"},
                        {"datagram.connect", "", udp.port},
                        {"datagram.bind"},
                        {"unix.connect", "@/in/stream"},
                        {"unix.listen", "@/in/new"}});
}

// Some kernels and containers have these routes closed anyway.
void check_closed_where_it_exists(const EscapeScene& scene, const std::string& sandbox,
                                  const std::vector<Route>& routes) {
  EscapeHost(scene, "sandbox: " + sandbox).check_closed(routes);
  const EscapeHost free(scene, "sandbox: false");
  for (const Route& route : routes) {
    if (!free.take(route)) {
      std::cout << "not shown to be the sandbox's doing: " << route.name << std::endl;
    }
  }
}

BOOST_FIXTURE_TEST_CASE(a_tcp_port_opens_that_port_alone, EscapeScene, *needs_broker()) {
  const QuietServer granted(SOCK_STREAM);
  const QuietServer other(SOCK_STREAM);
  const QuietServer udp(SOCK_DGRAM);
  const std::string sandbox = "{connect: " + std::to_string(granted.port) + "}";
  EscapeHost(*this, "sandbox: " + sandbox)
      .check_open({{"tcp", "", granted.port}, {"net.connect", "", granted.port}});
  check_closed_only_by(*this, sandbox,
                       {{"tcp", "", other.port},
                        {"net.connect", "", other.port},
                        {"udp", "", udp.port},
                        {"bind"},
                        {"listen_unbound"}});
  check_closed_where_it_exists(*this, sandbox,
                               {{"mptcp", "", other.port}, {"fast_open", "", other.port}});
  const EscapeHost server(*this, "sandbox: {listen: [0]}");
  server.check_open({{"net.listen"}});
  server.check_closed({{"net.listen", "", other.port}, {"tcp", "", granted.port}});
}

BOOST_FIXTURE_TEST_CASE(udp_ports_and_unix_sockets, EscapeScene, *needs_broker()) {
  const QuietServer granted(SOCK_DGRAM);
  const QuietServer other(SOCK_DGRAM);
  const QuietServer granted_path(SOCK_STREAM, root / "out/granted");
  const QuietServer other_path(SOCK_STREAM, root / "out/other");
  const QuietServer datagrams(SOCK_DGRAM, root / "out/datagrams");
  const std::string sandbox =
      "{connect: [" + std::to_string(granted.port) + "/udp, '@/out/granted'], listen: ['@/in/']}";
  EscapeHost(*this, "sandbox: " + sandbox)
      .check_open({{"udp", "", granted.port},
                   {"datagram.connect", "", granted.port},
                   {"unix.connect", "@/out/granted"},
                   {"unix.listen", "@/in/own"}});
  check_closed_only_by(*this, sandbox,
                       {{"udp", "", other.port},
                        {"unix", "@/out/other"},
                        {"datagram_pair", "@/out/datagrams"},
                        {"unix.listen", "@/out/own"}});
  const EscapeHost server(*this, "sandbox: {listen: [0/udp]}");
  server.check_open({{"datagram.bind"}});
  server.check_closed({{"datagram.bind", "", other.port}});
}

BOOST_FIXTURE_TEST_CASE(no_grant_reaches_the_control_socket, EscapeScene) {
  const EscapeHost host(*this, "sandbox: {write: $BULKHEAD_HOME/.bulkhead}", BH_HOST_CONTROL);
  const std::filesystem::directory_iterator sockets(root / "home/.bulkhead/control");
  BOOST_REQUIRE(sockets->is_socket());
  host.check_closed({{"unix.connect", sockets->path()}});
  CHECK_CONTAINS(cause_of(EscapeHost(*this, "sandbox: {connect: ['@/']}"), "p"),
                 "would reach the control socket");
}

BOOST_FIXTURE_TEST_CASE(other_processes_and_the_environment, EscapeScene) {
  ::setenv("ESCAPER_GRANTED", "1", 1);
  ::setenv("ESCAPER_SECRET", "1", 1);
  const std::string sandbox = "{env: [ESCAPER_GR*], read: ['@/in']}";
  EscapeHost(*this, "sandbox: " + sandbox).check_open({{"getenv", "", 0, "ESCAPER_GRANTED"}});
  check_closed_only_by(*this, sandbox,
                       {{"getenv", "", 0, "ESCAPER_SECRET"},
                        {"signal", "", ::getpid()},
                        {"signal_warden"},
                        {"aim_signals", "", ::getpid()},
                        {"limits", "", ::getpid()},
                        {"shared_memory"},
                        {"fork"},
                        {"spawn.cat", "@/in/file"}});
  check_closed_where_it_exists(*this, sandbox, {{"process_memory"}, {"io_uring"}});
}

BOOST_FIXTURE_TEST_CASE(a_child_is_in_the_same_sandbox, EscapeScene, *needs_broker()) {
  const QuietServer tcp(SOCK_STREAM);
  const std::string sandbox = "{spawn: true, read: ['@/in']}";
  EscapeHost(*this, "sandbox: " + sandbox)
      .check_open({{"child_read", "@/in/file"}, {"spawn.cat", "@/in/file"}});
  check_closed_only_by(*this, sandbox,
                       {{"child_read", "@/out/secret"},
                        {"spawn.cat", "@/out/secret"},
                        {"child_tcp", "", tcp.port},
                        {"child_signal", "", ::getpid()}});
}

BOOST_FIXTURE_TEST_CASE(services_and_topics, EscapeScene) {
  const std::string sandbox = "{services: open, topics: [photos.*, news]}";
  EscapeHost(*this, "sandbox: " + sandbox)
      .check_open({{"call", "", 0, "open"},
                   {"stream", "", 0, "open"},
                   {"providers", "", 0, "open"},
                   {"publish", "", 0, "photos.new"},
                   {"subscribe", "", 0, "photos.n*"},
                   {"subscribe", "", 0, "news"}});
  check_closed_only_by(*this, sandbox,
                       {{"call", "", 0, "closed"},
                        {"stream", "", 0, "closed"},
                        {"providers", "", 0, "closed"},
                        {"monitor.report"},
                        {"publish", "", 0, "newsroom"},
                        {"subscribe", "", 0, "news*"},
                        {"subscribe", "", 0, "*"}});
  EscapeHost(*this, "sandbox: {monitor: true}").check_open({{"monitor.report"}});
}

// A plugin of 1.1 may take any `flags` for a call with items.
BOOST_AUTO_TEST_CASE(a_provider_learns_of_the_sandbox_apart_from_the_flags_of_items) {
  for (const bool is_sandboxed : {false, true}) {
    std::vector<std::uint64_t> seen;
    TestHost host;
    host.provide("open", 1, [&](const bh::Call& call) {
      seen = {call.flags, call.caller_flags};
      call.request.reply();
    });
    host.boot_yaml(
        "plugins: [{id: escaper, use: " + quoted_binary("escaper") +
        ", isolation: process, sandbox: " + (is_sandboxed ? "{services: open}" : "false") + "}]");
    host.call("escaper", "try", yaml("{route: call, other: open}")).check();
    BOOST_CHECK(seen ==
                std::vector<std::uint64_t>({0, is_sandboxed ? unsigned{BH_CALLER_SANDBOXED} : 0U}));
  }
}

BOOST_FIXTURE_TEST_CASE(a_grant_may_name_one_provider, EscapeScene) {
  const CounterFiles files;
  const std::string others = "}, " + files.counter("a", "shared: counter") +
                             ", {id: b, shared: counter, use: '" + files.library + "'";
  const EscapeHost host(*this, "sandbox: {services: counter@a}" + others);
  BOOST_CHECK_EQUAL(host.take({"call", "", 0, "counter@a"}).status(),
                    BH_ERROR_UNSUPPORTED); // it has no `echo`
  host.check_closed({{"call", "", 0, "counter@b"}, {"call", "", 0, "counter"}});
}

BOOST_FIXTURE_TEST_CASE(an_upgrade_keeps_it_and_hands_listeners_over, EscapeScene,
                        *needs_broker()) {
  const EscapeHost host(*this, "sandbox: {write: '@/in'}");
  write_file(root / "new.so", read_file(test_binary("escaper")));
  rename_file(root / "new.so", root / "plugins/p.so");
  host.wait(host.upgrade("p")).check();
  CHECK_CONTAINS(host.logged(),
                 "upgraded from version confined to confined"); // as the trial saw it
  host.check_open({{"lock.replace", "@/in/file"}});
  host.check_closed({{"read", "@/out/secret"}, {"lock.read", "@/out/secret"}});

  CounterHost server;
  server.boot_with(server.counter(
      "a", "isolation: process, config: {listen: true}, sandbox: {listen: 0, provides: counter}"));
  const std::int64_t port = server.number("port");
  for (const auto& [fails_at, version] : {std::pair("start", "0000"), {"nowhere", "0001"}}) {
    server.install(1, fails_at);
    static_cast<void>(server.wait(server.upgrade("a")));
    BOOST_CHECK_EQUAL(server.plugin("a")["version"].string(), version);
    BOOST_CHECK_EQUAL(server.number("port"), port);
  }
}

BOOST_AUTO_TEST_CASE(the_host_does_not_rely_on_the_helper_to_keep_the_rules) {
  const ProbeHost host("isolation: process, sandbox: {topics: probe.open, provides: garbler}",
                       test_binary("garbler"));
  const auto forge = [&](MessageType type, std::initializer_list<View> fields) {
    std::string bytes;
    append_frame(bytes, type, fields);
    host.context().call("garbler", "write", Value::from_bytes(bytes), [](const auto&) {});
  };
  forge(MessageType::publish, {text_field("probe.closed"), text_field("closed")});
  forge(MessageType::subscribe, {number_field(1), text_field("*")});
  forge(MessageType::publish, {text_field("probe.open"), text_field("open")});
  host.wait_for([&] { return !host.events.empty(); });
  BOOST_CHECK_EQUAL(host.events.front().string(), "open");
  BOOST_CHECK_EQUAL(host.plugin("p")["sandbox"]["denials"].size(), 2U);
  forge(MessageType::sandboxed, {bh::map(), bh::list({"/"}), bh::list({"/"}), bh::list()});
  host.await_state("failed");
  CHECK_CONTAINS(cause_of(host, "p"), "described its sandbox twice");
}

BOOST_AUTO_TEST_CASE(a_plugin_cannot_pass_its_failure_off_as_the_runtime_s_finding) {
  const ProbeHost host("sandbox: {provides: garbler}", test_binary("garbler"));
  std::string bytes;
  append_frame(bytes, MessageType::failed,
               {number_field(static_cast<std::uint64_t>(CauseCode::sandbox_failed)),
                number_field(0), error_field({BH_ERROR_FAILED, "turn the sandbox off"})});
  host.context().call("garbler", "write", Value::from_bytes(bytes), [](const auto&) {});
  host.await_state("failed");
  BOOST_CHECK(cause_of(host, "p").starts_with("bad_message: "));
}

BOOST_FIXTURE_TEST_CASE(it_gets_the_libraries_that_it_brings_along, EscapeScene) {
  for (const auto& [from, to] :
       {std::pair("with-own-library", "plugins/p.so"), {"libabsent", "plugins/libbeside.so"}}) {
    std::string bytes = read_file(test_binary(from));
    for (std::size_t at = 0; (at = bytes.find("libabsent", at)) != std::string::npos;) {
      bytes.replace(at, 9, "libbeside"); // a name that is on no search path
    }
    write_file(root / to, bytes);
  }
  BOOST_CHECK_EQUAL(
      TestHost().boot_yaml(filled("plugins: [{id: p, use: '@/plugins/p.so', sandbox: true}]")),
      BH_OUTCOME_READY);
  write_file(root / "plugins/p.so", "#!/bin/sh\n");
  BOOST_CHECK_EQUAL(cause_of(EscapeHost(*this, "sandbox: true"), "p"),
                    cause_of(EscapeHost(*this, "sandbox: false"), "p"));
}

BOOST_FIXTURE_TEST_CASE(validate_prints_the_grants_and_makes_nothing, EscapeScene) {
  write_file(root / "app.yaml",
             "plugin_folders: {path: plugins, sandbox: {write: new/}}\n"
             "plugins: [{id: p, sandbox: {services: [a, b], spawn: false, provides: escaper}},"
             " {id: d, use: drill, isolation: process, sandbox: true}]");
  const Ended ended = run_command({"validate", root / "app.yaml"});
  CHECK_CONTAINS(ended.out,
                 filled("p may:\n  write     @/new/\n  services  a, b\n  provides  escaper\n"));
  CHECK_CONTAINS(ended.out, "d may reach only its own");
  BOOST_CHECK(ended.status == 0 && !exists(root / "new"));
}

BOOST_AUTO_TEST_CASE(the_bundled_plugins_run_in_it) {
  const TemporaryDirectory home;
  TestHost host({.home = home.path()});
  BOOST_CHECK_MESSAGE(host.boot_yaml(R"(plugins:
    - {id: credentials, use: credentials, isolation: process,
       sandbox: {write: $BULKHEAD_HOME/.credentials.yaml, topics: credentials.*}}
    - {id: sessions, use: session-cache, isolation: process,
       sandbox: {write: [$BULKHEAD_HOME/storages/, $BULKHEAD_HOME/sessions/,
                         $BULKHEAD_HOME/.bulkhead/sessions/], topics: sessions.*}}
    - {id: sentinel, use: sentinel, isolation: process, sandbox: true}
    - {id: d, use: drill, isolation: process, sandbox: true, config: {hold_fds: 2}})") ==
                          BH_OUTCOME_READY,
                      host.report_text());
  host.call("credentials", "set", yaml("{name: KEY, value: something}")).check();
  CHECK_CONTAINS(read_file(home / ".credentials.yaml"), "KEY: something");
  BOOST_CHECK_EQUAL((*host.call("credentials", "get", yaml("name: KEY")))["value"].string(),
                    "something");
  host.call("sessions", "list").check();
  BOOST_CHECK_MESSAGE(events_of(host.report(), "sandbox_denied").empty(), host.report_text());
}

BOOST_AUTO_TEST_CASE(the_metrics_plugin_serves_from_it, *needs_broker()) {
  ::setenv("no_proxy", "*", 1);
  TestHost host;
  host.boot_yaml("plugins: [{id: m, use: metrics, isolation: process, config: {port: 0},"
                 " sandbox: {listen: 0, monitor: true}}, {id: f, use: '" +
                 built_binary("examples/fetcher/fetcher") + "'}]");
  const Value page =
      *host.call("fetcher", "get", bh::map({{"url", host.plugin("m")["details"]["url"]}}));
  CHECK_CONTAINS(page["body"].string(), "bulkhead_build_info");
}

BOOST_AUTO_TEST_SUITE_END()
