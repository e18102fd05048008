// A stop leaves no process and blames no job, whatever its timeouts and whatever else is wrong.
#include <boost/test/unit_test.hpp>
#include <fcntl.h>
#include <fmt/format.h>

#include <csignal>

#include "isolation/probe_host.hpp"
#include "os/posix/descriptor.hpp"
#include "support/platform.hpp"
#include "support/process_table.hpp"
#include "support/program.hpp"

using namespace bulkhead::test;

BOOST_AUTO_TEST_SUITE(stops)

void check_clean_stop(const TestHost& host) {
  host.stop();
  host.run(BH_PHASE_STOPPED);
  BOOST_CHECK_MESSAGE(events_of(host.report(), "stuck").empty(), host.logged());
  BOOST_CHECK(!has_children());
}

pid_t warden_of(const TestHost& host) {
  const std::string facts =
      first_line_of(fmt::format("/proc/{}/stat", host.plugin("p")["pid"].integer_or(0)));
  return std::stoi(facts.substr(facts.rfind(')') + 4));
}

BOOST_AUTO_TEST_CASE(the_shortest_timeout_still_kills_and_waits) {
  for (const bool is_frozen : {false, true}) {
    const ProbeHost host("isolation: process, stop_timeout: 1ms");
    const auto worker = static_cast<pid_t>(host.plugin("p")["pid"].integer_or(0));
    BOOST_REQUIRE_GT(worker, 1);
    ::kill(worker, is_frozen ? SIGSTOP : 0);
    check_clean_stop(host);
    BOOST_CHECK(!is_running(worker));
  }
}

BOOST_AUTO_TEST_CASE(a_warden_that_is_stopped_still_ends_what_the_plugin_has_left,
                     *native_only(no_subreaper)) {
  const ProbeHost host("isolation: process, stop_timeout: 200ms", test_binary("garbler"));
  const std::int64_t escaped = host.call("garbler", "escape")->integer_or(0);
  const pid_t warden = warden_of(host);
  BOOST_REQUIRE(warden > 1 && warden != ::getpid());
  ::kill(warden, SIGSTOP);
  check_clean_stop(host);
  BOOST_CHECK(!is_running(escaped));
}

BOOST_AUTO_TEST_CASE(helpers_that_are_being_started_on_a_full_table_are_waited_for) {
  TestHost host;
  std::string entries = "{id: first, use: drill, isolation: process}";
  for (int number = 0; number < 10; ++number) {
    entries += fmt::format(
        ", {{id: p{}, use: drill, isolation: process, start: on-demand, stop_timeout: 50ms}}",
        number);
  }
  host.boot_yaml("plugins: [" + entries + "]");
  change(host, bh_runtime_disable, "first").check();
  const LoweredLimit limit(128);
  std::vector<bulkhead::os::Descriptor> filling;
  while (filling.emplace_back(::fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 3))) {
  }
  for (int number = 0; number < 10; ++number) {
    host.restart(fmt::format("p{}", number));
  }
  host.wait_for([&] {
    host.step(10);
    return has_children();
  });
  check_clean_stop(host);
}

BOOST_AUTO_TEST_SUITE_END()
