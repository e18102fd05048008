// Upgrades, and those that fail at each step.
#include <boost/test/unit_test.hpp>
#include <bulkhead/cpp/datagram.hpp>
#include <bulkhead/cpp/net.hpp>
#include <bulkhead/cpp/unix.hpp>

#include "services/counter_host.hpp"
#include "support/platform.hpp"

using namespace bulkhead::test;

BOOST_AUTO_TEST_SUITE(upgrades)

struct UpgradingHost : CounterHost {
  explicit UpgradingHost(const std::string& keys = "") {
    BOOST_REQUIRE_EQUAL(
        boot_with(counter("a", "isolation: process, config: {listen: true}, " + keys),
                  "{id: user, use: user}"),
        BH_OUTCOME_READY);
    trace.clear();
  }

  [[nodiscard]] std::string upgraded() const {
    const bh::Result<void> outcome = wait(upgrade("a"));
    return outcome ? "yes" : outcome.error().reason;
  }
  [[nodiscard]] std::string version() const { return std::string(plugin("a")["version"].string()); }
};

// Callers and clients that never rest. Each success adds one to the plugin's count.
struct Load {
  bh::Task<> call(bh::Context context, int takes_ms) {
    for (++running; !is_over;) {
      const bh::Result<bh::Value> reply =
          co_await context.call("counter", "add", bh::Value(takes_ms));
      reply ? void(++calls) : void(losses += reply.error().reason + "\n");
    }
    --running;
  }

  static bh::Task<> visit(bh::Context context, std::uint32_t port) {
    const bh::TcpConnection server = *co_await bh::Network(context).connect("127.0.0.1", port);
    (co_await server.write("+")).check();
    if (*co_await server.read() != "k") {
      throw bh::Exception(BH_ERROR_IO, "a connection was closed unanswered");
    }
  }

  bh::Task<> connect(bh::Context context, std::uint32_t port) {
    for (++running; !is_over;) {
      const bh::Result<void> served = co_await visit(context, port);
      served ? void(++clients) : void(losses += served.error().reason + "\n");
      static_cast<void>(co_await context.sleep(2));
    }
    --running;
  }

  std::int64_t calls = 0;
  std::int64_t clients = 0;
  std::string losses;
  int running = 0;
  bool is_over = false;
};

BOOST_AUTO_TEST_CASE(two_hundred_under_load_lose_no_call_no_client_and_no_state) {
  const std::vector<std::pair<std::string, std::string>> failures{
      {"load", "the new library does not load"},
      {"id", "it is the plugin `other`"},
      {"service", "user could not run"},
      {"need", "it needs the service `absent`"},
      {"create", "fails in its create"},
      {"start", "fails in its start"},
      {"crash", "it exited with"},
      {"save", "its state could not be saved"}};
  UpgradingHost host;
  Load load;
  bh::Tasks tasks(host.context());
  for (const int takes_ms : {0, 3}) {
    tasks.start(load.call(host.context_of("user"), takes_ms));
    tasks.start(load.connect(host.context(), static_cast<std::uint32_t>(host.number("port"))));
  }
  int running = 0;
  const int rounds = processes_start_slowly ? 40 : 200;
  for (int version = 1; version <= rounds; ++version) {
    const auto& [step, reason] =
        failures.at(static_cast<std::size_t>(version / 5) % failures.size());
    const bool fails = version % 5 == 0;
    host.install(version, fails ? step : "nowhere");
    host.call("counter", "saving", bh::Value(fails && step == "save" ? "fails" : "works")).check();
    CHECK_CONTAINS(host.upgraded(), fails ? reason : "yes");
    running = fails ? running : version;
    BOOST_REQUIRE_EQUAL(host.version(), fmt::format("{:04}", running));
  }
  load.is_over = true;
  host.wait_for([&] { return load.running == 0; });
  BOOST_CHECK_EQUAL(load.losses, "");
  BOOST_CHECK(load.calls > rounds && load.clients > rounds);
  BOOST_CHECK_EQUAL(host.number("count"), load.calls + load.clients);
  BOOST_CHECK_EQUAL(take_trace(host), "");
  BOOST_CHECK_EQUAL(host.outcome(), BH_OUTCOME_READY);
  BOOST_CHECK_EQUAL(host.plugin("a")["restarts"].integer_or(-1), 0);
}

BOOST_AUTO_TEST_CASE(each_wait_has_a_deadline_and_a_failure_does_not_block_the_next) {
  UpgradingHost host("stop_timeout: 300ms");
  host.install(1);
  {
    const auto long_call = host.context().call("counter", "add", bh::Value(3'600'000));
    BOOST_CHECK_EQUAL(host.number("add"), 1);
    CHECK_CONTAINS(host.upgraded(), "calls to it are still under way");
  }
  host.call("counter", "saving", bh::Value("hangs")).check();
  CHECK_CONTAINS(host.upgraded(), "it did not answer within 300 ms");
  BOOST_CHECK(
      host.wait(Load::visit(host.context(), static_cast<std::uint32_t>(host.number("port")))));
  host.call("counter", "saving", bh::Value("works")).check();

  const auto reconfigure = [&](const std::string& keys) {
    host.configure(yaml(
        host.config_of(host.counter("a", "isolation: process, config: {listen: true}, " + keys))));
  };
  reconfigure("start_timeout: 3s");
  host.install(2, "hang");
  CHECK_CONTAINS(host.upgraded(), "did not finish starting within 3 s");
  BOOST_CHECK_EQUAL(host.version(), "0000");
  reconfigure("start_timeout: 1m");
  host.install(3);
  BOOST_CHECK_EQUAL(host.upgraded(), "yes");
  BOOST_CHECK_EQUAL(host.number("count"), 2);
}

BOOST_AUTO_TEST_CASE(a_stop_or_a_reload_may_come_at_any_step) {
  for (int steps = 0; steps < 40; steps += on_windows ? 8 : 1) {
    UpgradingHost host;
    host.install(1, steps % 4 == 3 ? "start" : "nowhere");
    int ends = 0;
    host.upgrade("a").then([&](const auto&) { ++ends; });
    for (int step = 0; step < steps && ends == 0; ++step) {
      host.step(20);
    }
    if (steps % 2 == 0) {
      host.configure(yaml("plugins: []"));
      host.run(BH_PHASE_SETTLED);
      BOOST_CHECK_EQUAL(host.report()["descriptors"]["in_use"].integer_or(-1), 0);
    }
    host.stop();
    host.run(BH_PHASE_STOPPED);
    BOOST_CHECK_EQUAL(ends, 1);
  }
}

BOOST_AUTO_TEST_CASE(a_unix_listener_keeps_its_file_and_its_waiting_clients,
                     *posix_only("Bulkhead has no Unix sockets on Windows")) {
  CounterHost host;
  const std::string path = host.home / "socket";
  host.boot_with(host.counter("a", "isolation: process, config: {unix: '" + path + "'}"));
  int build = 0;
  for (const auto& [fails_at, serving] :
       {std::pair("nowhere", "0001"), {"start", "0001"}, {"crash", "0001"}, {"nowhere", "0004"}}) {
    const bh::UnixConnection waiting = *host.wait(bh::UnixSockets(host.context()).connect(path));
    host.install(++build, fails_at);
    static_cast<void>(host.wait(host.upgrade("a")));
    host.call("counter", "greet_unix", {}, 20'000).check();
    BOOST_CHECK_EQUAL(*host.wait(waiting.read()), serving);
  }
  BOOST_CHECK(change(host, bh_runtime_disable, "a"));
  BOOST_CHECK(!exists(path));
}

BOOST_FIXTURE_TEST_CASE(a_listen_just_after_the_start_gets_the_old_socket, CounterHost) {
  boot_with(counter("a", "isolation: process, config: {listen_late: true}"));
  wait_for([&] { return static_cast<bool>(call("counter", "port")); });
  const auto port = static_cast<std::uint32_t>(number("port"));
  wait(upgrade("a")).check();
  BOOST_CHECK(wait(Load::visit(context(), port)));
  BOOST_CHECK_EQUAL(number("port"), port);
}

BOOST_FIXTURE_TEST_CASE(a_build_that_spells_its_address_otherwise_is_told_so, CounterHost) {
  const std::uint32_t port =
      wait(bh::Network(context()).listen("127.0.0.1", 0))->local_address().port;
  boot_with(counter("a", fmt::format("isolation: process, config: {{port: {}}}", port)));
  install(1, "address");
  CHECK_CONTAINS(wait(upgrade("a")).error().reason, "the upgrade keeps the socket of 127.0.0.1:");
  BOOST_CHECK(wait(Load::visit(context(), port)));
}

// A datagram is sent each few milliseconds, and so at every step of each upgrade.
void count_datagrams_through_upgrades(CounterHost& host, const bh::DatagramSocket& sender) {
  std::int64_t sent = 0;
  int build = 0;
  for (const char* const fails_at : {"nowhere", "start", "crash", "nowhere"}) {
    host.install(++build, fails_at);
    int waiting = 0;
    const bh::Resource timer = host.context().every(processes_start_slowly ? 20 : 1, [&] {
      if (waiting == 0) {
        ++waiting;
        sender.send("x").then([&](const auto& result) {
          --waiting;
          sent += result ? 1 : 0;
        });
      }
    });
    const bool upgraded = static_cast<bool>(host.wait(host.upgrade("a")));
    BOOST_CHECK_EQUAL(upgraded, fails_at == std::string_view("nowhere"));
    host.wait_for([&] { return waiting == 0; });
  }
  BOOST_CHECK_GT(sent, 0);
  host.wait_for([&] { return host.number("count") >= sent; });
  BOOST_CHECK_EQUAL(host.number("count"), sent);
}

BOOST_FIXTURE_TEST_CASE(a_udp_socket_keeps_its_port_and_loses_no_datagram, CounterHost) {
  const std::uint32_t port =
      wait(bh::Datagrams(context()).bind("127.0.0.1", 0))->local_address().port;
  boot_with(counter(
      "a", fmt::format("isolation: process, config: {{datagrams: udp, udp_port: {}}}", port)));
  count_datagrams_through_upgrades(*this,
                                   *wait(bh::Datagrams(context()).connect("127.0.0.1", port)));
  call("counter", "saving", bh::Value("asks by udp")).check();
  BOOST_CHECK(wait(upgrade("a"))); // the socket of a client still receives
}

BOOST_AUTO_TEST_CASE(a_unix_datagram_socket_keeps_its_file_and_its_senders,
                     *posix_only("Bulkhead has no Unix sockets on Windows")) {
  CounterHost host;
  const std::string path = host.home / "socket";
  host.boot_with(host.counter("a", "isolation: process, config: {datagrams: '" + path + "'}"));
  count_datagrams_through_upgrades(host,
                                   *host.wait(bh::Datagrams(host.context()).connect_unix(path)));
  BOOST_CHECK(change(host, bh_runtime_disable, "a"));
  BOOST_CHECK(!exists(path));
}

BOOST_FIXTURE_TEST_CASE(what_cannot_be_upgraded_says_what_to_do, CounterHost) {
  boot_with(counter("a", "shared: counter"),
            counter("b", "shared: counter, isolation: process, start: on-demand"));
  const bh::Error in_host = wait(upgrade("a")).error();
  CHECK_CONTAINS(in_host.reason, "its old code stays loaded");
  CHECK_CONTAINS(in_host.fix, "`isolation: process`");
  BOOST_CHECK(wait(upgrade("b")));
  BOOST_CHECK_EQUAL(state("b"), "idle");
  BOOST_CHECK_EQUAL(wait(upgrade("c")).status(), BH_ERROR_NOT_FOUND);
  BOOST_CHECK_EQUAL(who("counter@b"), "b");
  int ended = 0;
  for (int begun = 0; begun < 8; ++begun) {
    upgrade("b").then([&](const auto& result) { ended += result ? 1 : 0; });
  }
  BOOST_CHECK_EQUAL(wait(upgrade("b")).status(), BH_ERROR_BUSY);
  wait_for([&] { return ended == 8; });
}

BOOST_AUTO_TEST_SUITE_END()
