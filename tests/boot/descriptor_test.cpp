// A host that does nothing but poll the runtime's descriptor, and step when it is readable.
#include <boost/test/unit_test.hpp>
#include <bulkhead/testing.h>

#include <future>

#include "boot/scripts.hpp"
#include "plugins/paths.hpp"
#include "support/platform.hpp"
#include "support/readable.hpp"

using namespace bulkhead::test;

BOOST_AUTO_TEST_SUITE(polled_descriptor)

struct PollingHost : TestHost {
  explicit PollingHost(PollMode trigger = PollMode::level)
      : becomes_readable(watch_readable(descriptor(), trigger)) {}

  // Gives the count of steps.
  int drive(const std::function<bool()>& finished) const {
    int steps = 0;
    for (; !finished(); ++steps) {
      BOOST_REQUIRE(becomes_readable(20'000));
      step(0);
    }
    return steps;
  }

  void drive_until_quiet() const {
    drive([this] { return !becomes_readable(on_windows ? 100 : 0); });
  }

  const std::function<bool(int wait_ms)> becomes_readable;
};

BOOST_AUTO_TEST_CASE(it_carries_a_whole_life_by_level_or_by_edge) {
  for (const PollMode trigger : {PollMode::level, PollMode::edge}) {
    PollingHost host(trigger);
    host.provide("mirror", 1, [](const bh::Call& call) { call.request.reply(); });
    host.configure(
        yaml("plugins: [{id: p, isolation: process, use: " + quoted_binary("probe") + "}]"));
    host.start();
    host.drive([&] { return host.phase() == BH_PHASE_SETTLED; });
    int replies = 0;
    for (int call = 0; call < 3000; ++call) {
      host.context().call("probe", call % 1000 == 0 ? "job" : "echo", {},
                          [&](const auto& reply) { replies += reply ? 1 : 0; });
    }
    host.drive([&] { return replies == 3000; });
    const std::future<void> stopper = std::async(std::launch::async, [&] { host.stop(); });
    host.drive([&] { return host.phase() == BH_PHASE_STOPPED; });
    BOOST_CHECK_EQUAL(host.outcome(), BH_OUTCOME_READY);
  }
}

// The runtime's own timers, a second apart, would hide a wake-up that was lost. On Windows a
// thread signals the handle, a moment later.
BOOST_AUTO_TEST_CASE(each_kind_of_work_makes_it_readable_at_once) {
  PollingHost host;
  host.provide("mirror", 1, [](const bh::Call& call) { call.request.reply(); });
  BOOST_REQUIRE_EQUAL(bh_test_stop_clock(host.raw()), BH_OK);
  host.boot();
  const std::function<void()> causes[] = {
      [&] { host.context().call("mirror", "x", {}, [](const auto&) {}); },
      [&] {
        bh_runtime_begin_call(
            host.raw(), "mirror", "x", nullptr, BH_FOREVER,
            [](void*, const bh_error*, const bh_value*) {}, nullptr, nullptr);
      },
      [&] { host.stop(); }};
  for (const auto& cause : causes) {
    host.drive_until_quiet();
    BOOST_CHECK(!host.becomes_readable(10));
    cause();
    BOOST_CHECK(host.becomes_readable(on_windows ? 20'000 : 0));
  }
  host.drive([&] { return host.phase() == BH_PHASE_STOPPED; });
}

BOOST_AUTO_TEST_CASE(timers_need_no_timeout_and_few_steps) {
  const PollingHost host;
  BOOST_CHECK_EQUAL(host.descriptor(), host.descriptor());
  host.boot();
  int ticks = 0;
  const bh::Resource timer = host.context().every(5, [&] { ++ticks; });
  const std::uint64_t began_ns = host.context().now_ns();
  BOOST_CHECK_LT(host.drive([&] { return ticks >= 20; }), 80);
  BOOST_CHECK_LT(host.context().now_ns() - began_ns, 10'000'000'000U); // not once a second
}

BOOST_AUTO_TEST_SUITE_END()
