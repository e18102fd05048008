// Helpers as processes: what the kernel enforces, and what is left when they or their host die.
#include <boost/test/unit_test.hpp>

#include <csignal>

#include "isolation/probe_host.hpp"
#include "support/allocations.hpp"
#include "support/platform.hpp"
#include "support/process_table.hpp"
#include "support/program.hpp"

using namespace bulkhead;
using namespace bulkhead::test;

BOOST_AUTO_TEST_SUITE(helper_processes)

constexpr bool sanitized = address_sanitized || thread_sanitized;

BOOST_AUTO_TEST_CASE(the_library_is_never_mapped_in_the_host) {
  const TemporaryDirectory directory;
  write_file(directory / "apart.so", read_file(test_binary("probe")));
  const ProbeHost host("isolation: process", directory / "apart.so");
  const auto maps = [](const std::string& process) {
    return run({"cat", "/proc/" + process + "/maps"}).out;
  };
  CHECK_CONTAINS(maps(std::to_string(host.plugin("p")["pid"].integer_or(0))), "apart.so");
  BOOST_CHECK(!contains(maps(std::to_string(::getpid())), "apart.so"));
}

BOOST_AUTO_TEST_CASE(a_helper_works_where_the_limit_on_file_size_rules_out_a_memory_file) {
  const TemporaryDirectory home;
  write_file(home / "app.yaml", "plugins: [{id: a, use: drill, isolation: process}]");
  std::vector<std::string> line =
      command_line({"boot", home / "app.yaml", "--home", home.path(), "--once"});
  line.insert(line.begin(), {"sh", "-c", "ulimit -f 500 && exec \"$@\"", "sh"});
  const Ended ended = run(line);
  BOOST_CHECK_MESSAGE(ended.status == 0, ended.out << ended.err);
}

BOOST_AUTO_TEST_CASE(the_memory_of_a_large_value_is_given_back,
                     *native_only(shared_with_emulator)) {
  const ProbeHost host("isolation: process");
  const std::string status =
      "/proc/" + std::to_string(host.plugin("p")["pid"].integer_or(0)) + "/status";
  const auto shared_kibibytes = [&] {
    const std::string text = run({"cat", status}).out;
    return std::stoi(text.substr(text.find("RssShmem:") + 9));
  };
  const int at_first = shared_kibibytes();
  const Value large(std::string(std::size_t{5} << 20U, 'x'));
  BOOST_CHECK(*host.ask("echo", large) == large);
  BOOST_CHECK_GT(shared_kibibytes(), at_first + 1024);
  host.wait_for([&] {
    host.step(100);
    return shared_kibibytes() < at_first + 256;
  });
}

BOOST_AUTO_TEST_CASE(the_kernel_stops_raw_opens_at_the_limit) {
  TestHost host;
  host.boot_yaml("plugins: [{id: a, use: drill, isolation: process, fds: {limit: 20},"
                 " config: {raw_fds: 1000}}]");
  BOOST_CHECK_EQUAL(host.plugin("a")["details"]["raw_fds"].integer_or(0), 20);
  BOOST_CHECK_EQUAL(host.plugin("a")["fds"]["in_use"].integer_or(0), 20);
  BOOST_CHECK_EQUAL(host.report()["descriptors"]["unaccounted"].integer_or(-1), 0);
}

BOOST_AUTO_TEST_CASE(a_subscription_made_while_the_helper_is_behind_has_a_bounded_queue) {
  const ProbeHost host("isolation: process, heartbeat_timeout: 1h");
  const auto worker = static_cast<pid_t>(host.plugin("p")["pid"].integer_or(0));
  BOOST_REQUIRE_GT(worker, 1);
  bool subscribed = false;
  host.context().call("probe", "forward_events", yaml("topic: news"),
                      [&](const auto&) { subscribed = true; });
  host.context().call("probe", "hang", Value(std::string(std::size_t{16} << 20U, 'x')),
                      [](const auto&) {});
  host.wait_for([&] { return subscribed; });
  ::kill(worker, SIGSTOP);
  for (std::uint32_t sent = 0; sent < 2 * BH_EVENT_QUEUE_SIZE; ++sent) {
    host.context().publish("news", Value(std::string(8192, 'x')));
    host.step(0);
  }
  host.context().publish("news", Value("last"));
  ::kill(worker, SIGCONT);
  host.wait_for(
      [&] { return !host.events.empty() && host.events.back().at(2).string() == "last"; });
  BOOST_CHECK_LE(host.events.size(), BH_EVENT_QUEUE_SIZE);
}

BOOST_AUTO_TEST_CASE(a_process_that_left_its_session_ends_with_the_plugin,
                     *native_only(no_subreaper)) {
  const ProbeHost host("isolation: process", test_binary("garbler"));
  const std::int64_t escaped = host.call("garbler", "escape")->integer_or(0);
  BOOST_CHECK(is_running(escaped));
  BOOST_CHECK(change(host, bh_runtime_disable, "p"));
  BOOST_CHECK(!is_running(escaped) && !has_children());
}

BOOST_AUTO_TEST_CASE(a_thousand_kills_under_load_leak_nothing_and_every_call_completes_once) {
  const ProbeHost host("isolation: process");
  std::vector<int> completions;
  int answered = 0;
  const auto load = [&] {
    for (const char* const method : {"echo", "hang", "job", "echo", "wait"}) {
      host.context().call("probe", method, {}, [&, index = completions.size()](const auto& reply) {
        ++completions[index];
        answered += reply ? 1 : 0;
      });
      completions.push_back(0);
    }
  };
  const auto cycle = [&](int times) {
    for (int round = 0; round < times; ++round) {
      const auto worker = static_cast<pid_t>(host.plugin("p")["pid"].integer_or(0));
      BOOST_REQUIRE_GT(worker, 1);
      load();
      host.ask("echo").check();
      load();
      host.step(0);
      ::kill(worker, SIGKILL);
      load();
      host.await_state("failed");
      change(host, bh_runtime_restart, "p").check();
    }
  };
  // By then the report's list of events is full. A sanitizer or qemu makes each start far slower.
  const bool slow = sanitized || emulated;
  const int warm_up = slow ? 10 : 300;
  cycle(warm_up);
  const std::size_t descriptors = open_descriptors();
  const std::int64_t blocks = live_allocations();
  cycle(slow ? 50 : 1000);
  const std::int64_t more_blocks = live_allocations() - blocks;
  BOOST_CHECK_MESSAGE(slow || more_blocks < 10, more_blocks << " more blocks of memory");
  BOOST_CHECK_EQUAL(open_descriptors(), descriptors);
  BOOST_CHECK(change(host, bh_runtime_disable, "p") && !has_children());
  BOOST_CHECK_EQUAL(std::ranges::count(completions, 1), completions.size());
  BOOST_CHECK_GT(answered, warm_up);
}

BOOST_AUTO_TEST_SUITE_END()
