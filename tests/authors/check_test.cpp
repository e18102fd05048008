// `bulkhead check`: a sound plugin passes, and each check is tripped by its fault.
#include <boost/test/unit_test.hpp>

#include "boot/scripts.hpp"
#include "plugins/paths.hpp"
#include "support/program.hpp"

using namespace bulkhead::test;

BOOST_AUTO_TEST_SUITE(checking)

// Where the plugin never answers, no machine is too slow for a short timeout in its own trial.
void check_trips(const std::string& fault, const char* trial, const std::string& code,
                 const char* timeout = "1m") {
  const TemporaryDirectory home;
  const Ended ended = run_command({"check", test_binary("faulty"), "--config",
                                   R"({"fault": ")" + fault + "\"}", "--call", "slow", "--timeout",
                                   timeout, "--trial", trial, "--home", home.path()});
  CHECK_CONTAINS(ended.out, "bulkhead-check:" + code);
}

// The session cache's jobs allocate what the loop frees, which the allocator then keeps for a
// while.
BOOST_AUTO_TEST_CASE(sound_plugins_pass) {
  for (const std::string& library :
       {test_binary("faulty"), built_binary("examples/session-server/connection"),
        built_binary("plugins/session-cache")}) {
    const Ended ended = run_command({"check", library, "--call", "slow=[1]", "--timeout", "1m",
                                     "--sandbox", "listen: 0", "--call-all"});
    BOOST_CHECK_MESSAGE(ended.status == 0, ended.out << ended.err);
    CHECK_CONTAINS(ended.out, "ok     missing services\n");
  }
}

BOOST_AUTO_TEST_CASE(leaks_and_unflagged_descriptors) {
  check_trips("memory", "leaks", "memory_leak");
  check_trips("descriptor", "leaks", "descriptor_leak descriptors left behind by each instance: 1");
  check_trips("thread", "leaks", "thread_leak threads left behind by each instance: 1");
  check_trips("unflagged", "start and stop", "unflagged_descriptor");
}

BOOST_AUTO_TEST_CASE(what_blocks_or_never_answers) {
  check_trips("block", "start and stop", "blocked_loop", "1s");
  check_trips("silent-start", "start and stop", "unanswered `start`", "1s");
  check_trips("silent-stop", "two instances", "unanswered it did not finish stopping", "1s");
  check_trips("silent-call", "start and stop", "unanswered a call of faulty.slow", "1s");
  check_trips("job", "missing services", "stuck_job", "1s");
  check_trips("needs-descriptor", "starved quota", "unanswered `start`", "1s");
  check_trips("global-state", "two instances", "start_failed");
}

BOOST_AUTO_TEST_CASE(crashes_and_stray_exports_are_laid_at_their_trials) {
  const auto faulted = [](const char* library, const std::string& fault) {
    const Ended ended = run_command({"check", test_binary(library), "--json", "--timeout", "1m",
                                     "--config", R"({"fault": ")" + fault + "\"}"});
    BOOST_CHECK_EQUAL(ended.status, 1);
    const bh::Value result = ended.json();
    std::string found;
    for (const bh::View trial : result["trials"].items()) {
      for (const bh::View each : trial["faults"].items()) {
        found.append(trial["name"].string())
            .append(": ")
            .append(each["code"].string())
            .append("; ");
      }
    }
    return found;
  };
  BOOST_CHECK_EQUAL(faulted("faulty", "early-stop"), "stop during start: crashed; ");
  BOOST_CHECK_EQUAL(faulted("stray-export", "needs-service"),
                    "exports: stray_exports; missing services: crashed; ");
}

BOOST_AUTO_TEST_CASE(a_library_that_does_not_load_is_explained) {
  const Ended ended = run_command({"check", test_binary("no-entry")});
  BOOST_CHECK_EQUAL(ended.status, 1);
  CHECK_CONTAINS(ended.err, "is not a Bulkhead plugin");
}

BOOST_AUTO_TEST_SUITE_END()
