#include "lock/fixture.hpp"

#include <thread>

#include "os/file.hpp"
#include "report/storing/store.hpp"
#include "support/host.hpp"
#include "support/program.hpp"

using namespace bulkhead;
using namespace bulkhead::test;

namespace {

struct ReportedHome {
  TemporaryDirectory directory;
  std::string home = directory.path();
  std::string reports = directory / ".bulkhead/reports";

  [[nodiscard]] std::vector<std::string> boot_line(const std::string& id) const {
    write_file(directory / id, "plugins: [{id: " + id + ", use: drill}]");
    return command_line({"boot", directory / id, "--home", home});
  }

  void boot_once(const std::string& id) const {
    TestHost({.home = home}).boot_yaml("plugins: [{id: " + id + ", use: drill}]");
  }

  // Such as "daemon runs", by the one plugin of each boot.
  [[nodiscard]] std::string latest() const {
    const Result<Value> report = load_report(home);
    if (!report) {
      return report.error().reason;
    }
    return std::string((*report)["plugins"].at(0)["id"].string()) +
           ((*report)["instance"]["running"].bool_or(false) ? " runs" : " has ended");
  }
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(stored_report, ReportedHome)

BOOST_AUTO_TEST_CASE(short_boots_never_hide_a_daemon_and_a_dead_one_never_reads_as_current) {
  Program daemon(boot_line("daemon"));
  eventually([&] { return latest() == "daemon runs"; });
  for (std::size_t boot = 0; boot < 2 * reports_kept; ++boot) {
    boot_once("short");
  }
  BOOST_CHECK_EQUAL(latest(), "daemon runs");
  // The daemon may be storing its report just now, with a temporary file.
  eventually(
      [&] { return std::ranges::count(names_in(reports), ' ') + 1 == 2 + reports_kept + 1; });
  daemon.kill();
  daemon.wait();
  BOOST_CHECK_EQUAL(latest(), "short has ended");

  Program killed(boot_line("killed"));
  eventually([&] { return latest() == "killed runs"; });
  killed.kill();
  killed.wait();
  BOOST_CHECK_EQUAL(latest(), "killed has ended");
}

BOOST_AUTO_TEST_CASE(it_follows_the_host_even_after_its_directory_was_cleared) {
  TestHost host({.home = home});
  host.boot_yaml("plugins: [{id: a, use: drill}]");
  eventually([&] {
    const Result<Value> report = load_report(home);
    return report && (*report)["plugins"].at(0)["state"].string() == "active";
  });
  // Not by remove_all, which under Wine leaves the name of an open file in place, and unusable.
  std::vector<std::string> paths{directory / ".bulkhead"};
  for (const auto& entry : std::filesystem::recursive_directory_iterator(paths.front())) {
    paths.push_back(entry.path().string());
  }
  for (; !paths.empty(); paths.pop_back()) {
    static_cast<void>(os::remove_path({nullptr, paths.back().c_str()}));
  }
  eventually([&] {
    host.context().add_event("later", "something happened");
    host.pass(20);
    const Result<Value> report = load_report(home);
    return report && !events_of(*report, "later").empty();
  });
  BOOST_CHECK_EQUAL(latest(), "a runs");
}

BOOST_AUTO_TEST_CASE(a_damaged_report_gives_way_to_the_one_before) {
  boot_once("first");
  const std::string first = names_in(reports);
  boot_once("second");
  write_file(reports + "/" + names_in(reports).substr(first.size() + 1), std::string(99, '\0'));
  BOOST_CHECK_EQUAL(latest(), "first has ended");
  write_file(reports + "/" + first, "{}");
  BOOST_CHECK(contains(latest(), "is damaged"));
}

BOOST_AUTO_TEST_CASE(any_thread_can_store_without_a_loop) {
  const auto lifeboat = *Lifeboat::launch(-1);
  ReportStore store(*lifeboat, home, [](const Error&) { std::abort(); });
  const Value report = yaml("{instance: {running: true}, plugins: [{id: stuck}]}");
  const auto often = [&] {
    for (int round = 0; round < 100; ++round) {
      store.store(report);
    }
  };
  std::thread watchdog(often);
  often();
  watchdog.join();
  lifeboat->run([] {});
  BOOST_CHECK_EQUAL(latest(), "stuck runs");
}

BOOST_AUTO_TEST_CASE(the_command_prints_it_as_text_or_json) {
  const Ended none = run_command({"report", "--home", home});
  BOOST_CHECK(none.status == 1 && contains(none.err, "no report is stored"));
  boot_once("first");
  BOOST_CHECK(run_command({"report", "--home", home}).out.starts_with("ready: 1 of 1"));
  const Value report = run_command({"report", "--home", home, "--json"}).json();
  BOOST_CHECK_EQUAL(report["instance"]["pid"].integer_or(0), os::raw::own_pid());
}

BOOST_AUTO_TEST_SUITE_END()
