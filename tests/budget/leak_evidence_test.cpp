// The rule that blames a plugin while other threads open descriptors too, on simulated hosts.
#include <boost/test/unit_test.hpp>

#include <functional>
#include <random>

#include "budget/leak_evidence.hpp"

BOOST_AUTO_TEST_SUITE(leak_evidence)

using Random = std::mt19937;

// Gives the change in one millisecond, from how many it has open.
using OtherThread = std::function<int(Random&, int open)>;

struct SimulatedHost {
  int callback_ms;
  int gap_ms;
  int leak = 0;        // in each callback
  int leak_begins = 0; // at this callback
};

// The callback after which the plugin is first blamed, or -1.
int first_blame(const SimulatedHost& host, const OtherThread& thread, unsigned seed,
                int callbacks) {
  Random random(seed);
  bulkhead::LeakEvidence evidence;
  int open = 0;
  const auto pass = [&](int milliseconds) {
    const int before = open;
    for (; milliseconds > 0; --milliseconds) {
      open += thread(random, open);
    }
    return open - before;
  };
  for (int callback = 0; callback < callbacks; ++callback) {
    evidence.add_gap(pass(host.gap_ms), host.gap_ms * std::uint64_t{1'000'000});
    evidence.add_callback(pass(host.callback_ms) + (callback >= host.leak_begins ? host.leak : 0),
                          host.callback_ms * std::uint64_t{1'000'000});
    if (evidence.take_leaked() != 0) {
      return callback;
    }
  }
  return -1;
}

int churn(Random& random, int open) {
  return static_cast<int>(random() % 100) < open ? -1 : 1;
}

BOOST_AUTO_TEST_CASE(no_habit_of_another_thread_gets_a_plugin_blamed) {
  const std::vector<OtherThread> threads{
      churn,
      [](Random&, int) { return 1; },
      [](Random& random, int) { return random() % 100 < 52 ? 1 : -1; },
      [](Random& random, int) { return random() % 300 == 0 ? 50 : 0; },
      [](Random& random, int) { return random() % 200 == 0 ? 1 : 0; },
      [](Random& random, int open) { return random() % 100 == 0 ? -open : 1; },
      [](Random&, int open) { return open == 97 ? -open : 1; },
  };
  for (std::size_t index = 0; index < threads.size(); ++index) {
    for (const SimulatedHost& host : {SimulatedHost{2, 10}, {1, 100}, {50, 1}, {5, 5}}) {
      for (unsigned seed = 0; seed < 3; ++seed) {
        BOOST_CHECK_MESSAGE(first_blame(host, threads[index], seed, 3000) == -1,
                            "thread " << index << ", callbacks of " << host.callback_ms << " ms");
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(a_leak_is_found_amid_churn_also_after_a_long_innocence) {
  for (unsigned seed = 0; seed < 10; ++seed) {
    const int at_once = first_blame({.callback_ms = 2, .gap_ms = 10, .leak = 1}, churn, seed, 1000);
    BOOST_CHECK_GE(at_once, 35);
    const int later = first_blame(
        {.callback_ms = 2, .gap_ms = 10, .leak = 1, .leak_begins = 20'000}, churn, seed, 22'000);
    BOOST_CHECK_GT(later, 20'000);
  }
}

BOOST_AUTO_TEST_SUITE_END()
