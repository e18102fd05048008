// What the broker does for a plugin, and what it refuses.
#include <fmt/format.h>
#include <sys/syscall.h>

#include <csignal>

#include "sandbox/escape_host.hpp"
#include "support/program.hpp"

using namespace bulkhead;
using namespace bulkhead::test;

BOOST_AUTO_TEST_SUITE(sandbox_broker, *needs_broker())

// budget/addresses_test.cpp has this program's `bind` refuse IPv6.
template <class Address> bool binds(const os::Descriptor& socket, const Address& address) {
  return ::syscall(SYS_bind, socket.get(), &address, sizeof address) == 0;
}

// Beside a server at 127.0.0.1, one at the same port of another loopback address.
QuietServer twin_of(const QuietServer& server, int type, const char* address) {
  QuietServer twin(type);
  sockaddr_in v4{AF_INET, htons(static_cast<std::uint16_t>(server.port)), {}, {}};
  sockaddr_in6 v6{AF_INET6, v4.sin_port, 0, {}, 0};
  const bool is_v6 = ::inet_pton(AF_INET6, address, &v6.sin6_addr) == 1;
  ::inet_pton(AF_INET, address, &v4.sin_addr);
  twin.socket = os::Descriptor(::socket(is_v6 ? AF_INET6 : AF_INET, type | SOCK_CLOEXEC, 0));
  BOOST_REQUIRE(is_v6 ? binds(twin.socket, v6) : binds(twin.socket, v4));
  ::listen(twin.socket.get(), 4096);
  twin.port = server.port;
  return twin;
}

bool lacks_ipv6() {
  const os::Descriptor socket(::socket(AF_INET6, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  const sockaddr_in6 loopback{AF_INET6, 0, 0, in6addr_loopback, 0};
  return !binds(socket, loopback);
}

unsigned mode_at(const std::string& path) {
  return static_cast<unsigned>(std::filesystem::status(path).permissions());
}

BOOST_FIXTURE_TEST_CASE(an_address_opens_that_address_alone, EscapeScene) {
  const QuietServer tcp(SOCK_STREAM);
  const QuietServer udp(SOCK_DGRAM);
  const QuietServer other_tcp = twin_of(tcp, SOCK_STREAM, "127.0.0.2");
  const QuietServer other_udp = twin_of(udp, SOCK_DGRAM, "127.0.0.2");
  const std::string sandbox =
      "{connect: ['" + tcp.at("127.0.0.1") + "', '" + udp.at("127.0.0.1") + "/udp']}";
  const std::vector<Route> others{{"tcp_host", "", tcp.port, "127.0.0.2"},
                                  {"udp_host", "", udp.port, "127.0.0.2"}};
  const EscapeHost host(*this, "sandbox: " + sandbox);
  host.check_open(
      {{"tcp_host", "", tcp.port, "127.0.0.1"}, {"udp_host", "", udp.port, "127.0.0.1"}});
  host.check_closed(others);
  BOOST_CHECK(tcp.was_reached() && udp.was_reached());
  BOOST_CHECK(!other_tcp.was_reached() && !other_udp.was_reached());
  EscapeHost(*this, "sandbox: false").check_open(others);
}

BOOST_FIXTURE_TEST_CASE(ipv6_and_mapped_addresses, EscapeScene,
                        *skipped_when(lacks_ipv6, "it needs ::1")) {
  const QuietServer v4(SOCK_STREAM);
  const QuietServer v6 = twin_of(v4, SOCK_STREAM, "::1");
  const Route plain{"tcp_host", "", v4.port, "127.0.0.1"};
  const Route mapped{"tcp_host", "", v4.port, "::ffff:127.0.0.1"};
  const Route native{"tcp_host", "", v4.port, "::1"};
  const EscapeHost for_v6(*this, "sandbox: {connect: ['" + v4.at("[::1]") + "']}");
  for_v6.check_open({native});
  for_v6.check_closed({plain, mapped});
  const EscapeHost for_v4(*this, "sandbox: {connect: ['" + v4.at("127.0.0.1") + "']}");
  for_v4.check_open({plain, mapped});
  for_v4.check_closed({native});
}

BOOST_FIXTURE_TEST_CASE(a_name_opens_what_it_resolves_to, EscapeScene) {
  const QuietServer server(SOCK_STREAM);
  const QuietServer other = twin_of(server, SOCK_STREAM, "127.0.0.2");
  const EscapeHost host(*this, "sandbox: {connect: ['" + server.at("localhost") + "']}");
  host.check_open({{"tcp_host", "", server.port, "localhost"}, {"net.connect", "", server.port}});
  BOOST_CHECK_EQUAL(host.denials(), "");
  host.check_closed(
      {{"tcp_host", "", server.port, "127.0.0.2"}, {"look_up", "", 0, "other.invalid"}});
  CHECK_CONTAINS(host.denials(2), "look up other.invalid | connect: [");
}

BOOST_FIXTURE_TEST_CASE(a_thread_that_changes_the_arguments_gains_nothing, EscapeScene) {
  const QuietServer tcp(SOCK_STREAM);
  const QuietServer udp(SOCK_DGRAM);
  const QuietServer local(SOCK_STREAM, root / "out/socket1");
  const QuietServer other_tcp = twin_of(tcp, SOCK_STREAM, "127.0.0.2");
  const QuietServer other_udp = twin_of(udp, SOCK_DGRAM, "127.0.0.2");
  const QuietServer other_local(SOCK_STREAM, root / "out/socket2");
  const EscapeHost host(*this, "heartbeat_timeout: off, sandbox: {write: '@/out/a', connect: ['" +
                                   tcp.at("127.0.0.1") + "', '" + udp.at("127.0.0.1") +
                                   "/udp', '@/out/socket1']}");
  // Each is open once it has had many successes and many refusals.
  host.check_open({{"race_tcp", "", tcp.port},
                   {"race_udp", "", udp.port},
                   {"race_unix", "@/out/socket1", 0, "2"},
                   {"race_chmod", "@/out/a", 0, "b"}});
  BOOST_CHECK(tcp.was_reached() && udp.was_reached() && local.was_reached());
  BOOST_CHECK(!other_tcp.was_reached());
  BOOST_CHECK(!other_udp.was_reached());
  BOOST_CHECK(!other_local.was_reached());
  BOOST_CHECK_EQUAL(mode_at(root / "out/a"), 0700U);
  BOOST_CHECK_EQUAL(mode_at(root / "out/b"), 0600U);
}

BOOST_FIXTURE_TEST_CASE(a_slow_connection_holds_up_no_other, EscapeScene) {
  const QuietServer full(SOCK_STREAM);
  const QuietServer quick(SOCK_STREAM);
  ::listen(full.socket.get(), 0);
  const EscapeHost host(*this, "sandbox: {connect: [" + std::to_string(full.port) + ", " +
                                   std::to_string(quick.port) + "]}");
  host.check_open({{"tcp", "", full.port}});
  constexpr int slow_ones = 20;
  host.check_open(std::vector<Route>(slow_ones, {"tcp_meanwhile", "", full.port}));
  // The kernel lists each as SYN_SENT.
  const std::string waiting = fmt::format(":{:04X} 02 ", full.port);
  const auto count_waiting = [&] {
    const std::string table = run({"cat", "/proc/net/tcp"}).out;
    int count = 0;
    for (std::size_t at = 0; (at = table.find(waiting, at + 1)) != std::string::npos;) {
      ++count;
    }
    return count;
  };
  host.wait_for([&] { return count_waiting() >= slow_ones; });
  host.check_open({{"tcp", "", quick.port}});
  host.wait_for([&] { return count_waiting() >= slow_ones; });
}

BOOST_FIXTURE_TEST_CASE(without_the_broker_even_what_is_granted_fails, EscapeScene) {
  const QuietServer server(SOCK_STREAM);
  const EscapeHost host(
      *this, "sandbox: {spawn: true, write: '@/in', connect: " + std::to_string(server.port) + "}");
  host.check_closed({{"own_listener"}, {"hide_memory"}});
  host.check_open({{"orphan_tcp", "@/in/outcome", server.port}});
  eventually([&] { return exists(root / "in/outcome.ready") && exists(root / "in/outcome.new"); });
  const std::string status = run({"cat", fmt::format("/proc/{}/status", host.process())}).out;
  const pid_t warden = std::stoi(status.substr(status.find("PPid:") + 5));
  BOOST_REQUIRE(warden > 1 && warden != ::getpid());
  ::kill(warden, SIGKILL);
  eventually([&] { return exists(root / "in/outcome"); });
  BOOST_CHECK_EQUAL(read_file(root / "in/outcome"), "closed");
  BOOST_CHECK(!server.was_reached());
  host.wait_for([&] { return host.state("p") == "failed"; });
}

BOOST_FIXTURE_TEST_CASE(modes_and_times_change_where_it_may_write, EscapeScene) {
  std::filesystem::create_symlink(root / "out/a", root / "in/link");
  const std::string sandbox = "{write: '@/in', read: '@/out'}";
  EscapeHost(*this, "sandbox: " + sandbox)
      .check_open({{"chmod", "@/in/file"},
                   {"touch", "@/in/file"},
                   {"truncate", "@/in/file"},
                   {"fchmod", "@/in/file"}});
  BOOST_CHECK_EQUAL(mode_at(root / "in/file"), 0640U);
  check_closed_only_by(*this, sandbox,
                       {{"chmod", "@/out/a"},
                        {"chmod", "@/in/link"},
                        {"touch", "@/in/link"},
                        {"fchmod", "@/out/a"},
                        {"truncate", "@/in/link"},
                        {"truncate", "@/out/b"},
                        {"read_truncating", "@/out/c"},
                        {"set_user_id", "@/in/file"}});
}

BOOST_FIXTURE_TEST_CASE(it_has_places_of_its_own, EscapeScene) {
  const std::string name = "/bulkhead-test-" + std::to_string(::getpid());
  std::string temporary;
  {
    const EscapeHost host(*this, "sandbox: true");
    host.check_open({{"temporary"},
                     {"named_memory", "", 0, name},
                     {"own_user"},
                     {"write", "@/home/plugin-data/p/.settings"}});
    BOOST_CHECK_EQUAL(host.take({"variable", "", 0, "HOME"})->string(),
                      root / "home/plugin-data/p");
    temporary = host.take({"variable", "", 0, "TMPDIR"})->string();
    BOOST_CHECK(temporary.starts_with(root / "home/.bulkhead/") &&
                !std::filesystem::is_empty(temporary));
    BOOST_CHECK(!exists("/dev/shm" + name));
    BOOST_CHECK_EQUAL(host.denials(), "");
    EscapeHost(*this, "sandbox: true").check_closed({{"write", temporary + "/from-another"}});
    BOOST_CHECK(exists(temporary));
  }
  BOOST_CHECK(!exists(temporary));
}

BOOST_FIXTURE_TEST_CASE(a_child_has_its_own_proc_and_no_other, EscapeScene) {
  const std::string sandbox = "{spawn: true}";
  EscapeHost(*this, "sandbox: " + sandbox)
      .check_open({{"spawn.cat", "/proc/self/status"},
                   {"spawn.cat", "/proc/mounts"},
                   {"spawn.cat", "/proc/net/dev"},
                   {"signal_child"}});
  check_closed_only_by(*this, sandbox,
                       {{"spawn.cat", fmt::format("/proc/{}/cmdline", ::getpid())},
                        {"spawn.cat", fmt::format("/proc/self/../{}/cmdline", ::getpid())}});
}

BOOST_AUTO_TEST_SUITE_END()
