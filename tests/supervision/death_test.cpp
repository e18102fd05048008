// A host dies, and its report blames the right plugin or none.
#include <boost/test/unit_test.hpp>

#include <filesystem>

#include "boot/scripts.hpp"
#include "plugins/paths.hpp"
#include "report/storing/stored_files.hpp"
#include "support/platform.hpp"
#include "support/program.hpp"

using namespace bulkhead::test;

struct DoomedHome {
  DoomedHome() { write_file(home / "doomed.so", read_file(test_binary("doomed"))); }

  // The bystander has callbacks all the time.
  void configure(const std::string& config, const std::string& keys = "") const {
    write_file(home / "app.yaml",
               "plugins: [{id: bystander, use: sentinel, config: {interval_ms: 10}},"
               " {id: p, use: doomed.so, " +
                   keys + "config: {" + config + "}}]");
  }

  [[nodiscard]] std::vector<std::string> boot_line(bool once = false) const {
    std::vector<std::string> words{"boot", home / "app.yaml", "--home", home.path(), "--json"};
    words.insert(words.end(), once ? 1 : 0, "--once");
    return command_line(words);
  }

  [[nodiscard]] bh::Value stored() const { return *bh::Host::load_report(home.path()); }

  [[nodiscard]] bh::Value die(const std::string& place, const std::string& way = "fault") const {
    configure("in: " + place + ", by: " + way);
    run(boot_line(place == "stop" || place == "destroy"));
    BOOST_CHECK_EQUAL(stored()["outcome"].string(), "failed");
    return stored()["death"];
  }

  // Where the next boot puts the plugin, which does no harm there.
  [[nodiscard]] std::string next_placement() const {
    configure("");
    return std::string(plugin_entry(run(boot_line(true)).json(), "p")["isolation"].string());
  }

  Ended crash_the_hosts_own_thread(const char* handler) const {
    configure("in: timer, by: block");
    return run({test_binary("doomed-host"), home / "app.yaml", home.path(), handler});
  }

  TemporaryDirectory home;
};

BOOST_FIXTURE_TEST_SUITE(deaths, DoomedHome)

BOOST_AUTO_TEST_CASE(a_fault_in_each_kind_of_callback_or_in_a_job_is_blamed_and_contained) {
  for (const std::string place : {"create", "start", "timer", "call", "reply", "event", "post",
                                  "stop", "destroy", "job", "thread"}) {
    BOOST_TEST_CONTEXT("in " << place) {
      const bh::Value death = die(place);
      BOOST_CHECK_EQUAL(death["plugin"].string(), "p");
      CHECK_CONTAINS(death["message"].string(), place == "job"      ? "in a job of p"
                                                : place == "thread" ? "in code of p"
                                                                    : "in a callback of p");
      CHECK_CONTAINS(death["backtrace"].at(0).string(), "meet_doom (doomed.so+0x");
      BOOST_CHECK_EQUAL(next_placement(), "process");
      BOOST_CHECK_EQUAL(stored()["previous_death"], death);
    }
  }
  BOOST_CHECK_EQUAL(next_placement(), "none");
  BOOST_CHECK(stored()["death"].is_null() && stored()["previous_death"].is_null());
}

BOOST_AUTO_TEST_CASE(an_assertion_an_overflow_and_an_exit_are_explained,
                     *posix_only("Windows keeps no assertion's message, and has no signals")) {
  for (const auto& [way, key, expected] :
       {std::array{"assertion", "last_words", "upside down"},
        {"overflow", "signal", "SIGSEGV"},
        {"exit", "message", "a call of exit in a callback of p"}}) {
    const bh::Value death = die("timer", way);
    BOOST_CHECK_EQUAL(death["plugin"].string(), "p");
    CHECK_CONTAINS(death[key].string(), expected);
    BOOST_CHECK_EQUAL(next_placement(), "process");
  }
}

#ifdef _WIN32
BOOST_AUTO_TEST_CASE(an_abort_in_microsofts_c_runtime_is_blamed_and_contained) {
  BOOST_CHECK_EQUAL(die("timer", "ucrt_abort")["plugin"].string(), "p");
  BOOST_CHECK_EQUAL(next_placement(), "process");
}
#endif

BOOST_AUTO_TEST_CASE(no_way_of_exiting_with_0_is_a_good_boot,
                     *posix_only("Windows has no quick_exit, and names no plugin after an _exit")) {
  const std::array<std::string, 4> ways{"exit", "_exit", "_Exit", "quick_exit"};
  std::size_t turn = 0;
  for (const std::string place :
       {"create", "start", "timer", "job", "thread", "stop", "destroy", "start"}) {
    const std::string& way = ways.at(turn++ % ways.size());
    BOOST_TEST_CONTEXT(way << " in " << place) {
      configure(std::string("in: ").append(place).append(", by: ").append(way));
      const Ended ended = run(boot_line(place == "stop" || place == "destroy"));
      BOOST_CHECK_EQUAL(ended.status, 1);
      CHECK_CONTAINS(ended.err, "ended by a call of exit");
      BOOST_CHECK_EQUAL(stored()["outcome"].string(), "failed");
      BOOST_CHECK_EQUAL(stored()["death"]["plugin"].string(), "p");
      BOOST_CHECK_EQUAL(next_placement(), "process");
      CHECK_CONTAINS(stored()["previous_death"]["message"].string(), "a call of exit");
    }
  }
}

BOOST_AUTO_TEST_CASE(a_call_that_a_plugin_ends_with_0_has_failed) {
  configure("in: start, by: exit");
  BOOST_CHECK_EQUAL(
      run_command({"call", home / "app.yaml", "doomed", "any", "--home", home.path()}).status, 1);
}

BOOST_AUTO_TEST_CASE(last_words_reach_no_file_and_no_report_with_a_secret_in_them,
                     *posix_only("the plugin cannot throw or quote there")) {
  write_file(home / ".credentials.yaml", "KEY: SLIP-0123456789-known\n");
  // The record has room for 511 bytes, so its end falls into the last secret.
  const std::string words =
      "a SLIP-0123456789-known b SLIP-own " + std::string(470, '.') + "SLIP-0123456789-known";
  for (const std::string how : {"config: {in: thread, by: throw", "config: {in: timer, by: quote",
                                "isolation: process, config: {in: timer, by: quote"}) {
    std::filesystem::remove_all(home / ".bulkhead");
    write_file(home / "app.yaml",
               std::string("plugins: [{id: c, use: credentials, isolation: process}, {id: p, use: "
                           "doomed.so, needs: c, required: true, ")
                   .append(how)
                   .append(", conceal: SLIP-own, words: '")
                   .append(words)
                   .append("'}}]"));
    const Ended ended = run(boot_line());
    std::string seen = bh::Host::to_json(stored());
    CHECK_CONTAINS(seen, "a [secret] b [secret] ..");
    // In the host, the C library prints an assertion by itself.
    seen += how.starts_with("config: {in: timer") ? "" : ended.err;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(home / ".bulkhead")) {
      seen += entry.is_regular_file() ? read_file(entry.path().string()) : "";
    }
    BOOST_CHECK_MESSAGE(!contains(seen, "SLIP"), how);
  }
}

BOOST_AUTO_TEST_CASE(a_kill_or_a_signal_from_outside_blames_nobody_and_says_who_ran) {
  constexpr int abort_signal = 6;
  for (const std::string place : {"timer", "job"}) {
    configure("in: " + place + ", by: block");
    Program host(boot_line());
    eventually([&] { return contains(host.err(), "it blocks"); });
    place == "job" && !on_windows ? host.signal(abort_signal) : host.kill();
    host.wait();
    const bh::Value death = stored()["death"];
    BOOST_CHECK(death["plugin"].is_null());
    CHECK_CONTAINS(death["message"].string(), place == "job" ? "a job of p" : "a callback of p");
  }
  BOOST_CHECK_EQUAL(next_placement(), "none");
}

BOOST_AUTO_TEST_CASE(a_fault_on_a_thread_of_the_hosts_does_not_blame_the_plugin_that_ran) {
  crash_the_hosts_own_thread("with-handler");
  const bh::Value death = stored()["death"];
  BOOST_CHECK(death["plugin"].is_null());
  CHECK_CONTAINS(death["message"].string(), "outside any plugin's code");
  CHECK_CONTAINS(death["backtrace"].at(0).string(), "hosts_own_bug");
  BOOST_CHECK_EQUAL(next_placement(), "none");
}

BOOST_AUTO_TEST_CASE(last_words_do_not_overflow_a_small_signal_stack_of_the_hosts,
                     *posix_only("Windows has no signal stacks") *
                         skipped_if(thread_sanitized,
                                    "its reports use up the time for last words")) {
  const Ended ended = crash_the_hosts_own_thread("with-small-stack");
  CHECK_CONTAINS(ended.err, "dying of SIGABRT");
  CHECK_CONTAINS(ended.err, "at long_one::long_one::");
}

BOOST_AUTO_TEST_CASE(without_a_handler_only_a_second_death_in_the_same_plugin_isolates_it) {
  for (const int deaths : {1, 2}) {
    for (int death = 0; death < deaths; ++death) {
      crash_the_hosts_own_thread("without-handler");
    }
    BOOST_CHECK(stored()["death"]["plugin"].is_null());
    BOOST_CHECK_EQUAL(stored()["death"]["running"], yaml("[{plugin: p, in: callback}]"));
    BOOST_CHECK_EQUAL(next_placement(), deaths == 1 ? "none" : "process");
  }
}

BOOST_AUTO_TEST_CASE(the_last_good_report_survives_a_crash_loop) {
  configure("");
  run(boot_line(true));
  for (std::size_t death = 0; death < bulkhead::reports_kept + 2; ++death) {
    crash_the_hosts_own_thread("with-handler");
  }
  const bh::Value all = *bh::Host::load_all_reports(home.path());
  BOOST_CHECK_EQUAL(all.size(), bulkhead::reports_kept + 2);
  BOOST_CHECK(all.at(all.size() - 1)["last_good"].bool_or(false));
}

BOOST_AUTO_TEST_CASE(a_damaged_or_missing_record_or_report_still_gives_a_death) {
  static_cast<void>(die("timer"));
  const auto record = std::filesystem::directory_iterator(home / ".bulkhead/flights")->path();
  const std::string bytes = read_file(record.string());
  const std::string report = home / ".bulkhead/reports/" + record.filename().string() + ".json";
  write_file(report, "{\"instance\": {}}");
  for (const std::string& damaged :
       {bytes.substr(0, 100), std::string(bytes.size(), '\0'),
        bytes.substr(0, 16) + std::string(bytes.size() - 16, '\xFF')}) {
    write_file(record.string(), damaged);
    BOOST_CHECK(stored()["death"]["plugin"].is_null() && stored()["death"]["message"].size() != 0);
  }
  write_file(record.string(), bytes);
  remove_file(report);
  BOOST_CHECK_EQUAL(stored()["death"]["plugin"].string(), "p");
}

BOOST_AUTO_TEST_CASE(a_helper_that_crashes_gives_a_backtrace_and_its_assertion) {
  configure("in: start, by: assertion", "isolation: process, ");
  const bh::Value cause = plugin_entry(run(boot_line(true)).json(), "p")["cause"];
  CHECK_CONTAINS(cause["message"].string(), "upside down");
  CHECK_CONTAINS(bh::Host::to_json(cause["backtrace"]), "meet_doom (doomed.so+0x");
  BOOST_CHECK(!contains(cause["message"].string(), "frame"));
}

BOOST_AUTO_TEST_CASE(a_library_that_is_overwritten_in_place_is_named,
                     *posix_only("Windows lets nobody write to a library that is loaded")) {
  configure("");
  Program host(boot_line());
  eventually([&] { return !host.out().empty(); });
  set_age(home / "doomed.so", 1000); // as a copy over it would, but harmless
  eventually([&] { return !events_of(stored(), "library_overwritten").empty(); });
  CHECK_CONTAINS(events_of(stored(), "library_overwritten").at(0)["message"].string(), "doomed.so");
}

BOOST_AUTO_TEST_SUITE_END()
