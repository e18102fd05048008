// Calls that other threads make.
#include <boost/test/unit_test.hpp>
#include <bulkhead/cpp/work.hpp>

#include <future>

#include "boot/scripts.hpp"
#include "support/echo.hpp"

using namespace bulkhead::test;

BOOST_AUTO_TEST_SUITE(calls_from_any_thread)

struct EchoHost : TestHost {
  EchoHost() {
    add_plugin(echo_plugin());
    provide("silent", 1, [this](const bh::Call&) { ++heard; });
    boot_yaml("plugins: [{id: echo, use: echo}]");
  }

  bh_status begin(std::int64_t number, std::vector<std::int64_t>& replies) const {
    const bh_value_fn note = [](void* user, const bh_error* error, const bh_value* reply) {
      static_cast<std::vector<std::int64_t>*>(user)->push_back(
          error != nullptr ? -error->status : bh_integer_or(reply, 0));
    };
    return bh_runtime_begin_call(raw(), "echo", "echo", bh::Value(number).raw(), BH_FOREVER, note,
                                 &replies, nullptr);
  }

  std::atomic<int> heard = 0;
};

BOOST_AUTO_TEST_CASE(threads_get_their_own_replies_until_the_stop) {
  const EchoHost host;
  host.run_thread();
  std::atomic<int> answered = 0;
  std::array<std::future<bool>, 4> threads;
  for (std::size_t thread = 0; thread < threads.size(); ++thread) {
    threads.at(thread) = std::async(std::launch::async, [&, thread] {
      for (int round = 0;; ++round, ++answered) {
        const bh::Value sent = bh::list({thread, round});
        const bh::Result<bh::Value> reply = host.call_from_any_thread("echo", "echo", sent);
        if (reply ? *reply != sent : reply.status() == BH_ERROR_STOPPED) {
          return !reply;
        }
      }
    });
  }
  while (answered < 400) {
    std::this_thread::yield();
  }
  BOOST_CHECK_EQUAL(host.call_from_any_thread("none", "x").status(), BH_ERROR_UNAVAILABLE);
  host.stop();
  for (std::future<bool>& ended_by_the_stop : threads) {
    BOOST_CHECK(ended_by_the_stop.get());
  }
  host.join();
}

BOOST_AUTO_TEST_CASE(the_wrapper_begins_a_call_without_waiting) {
  const EchoHost host;
  std::string results;
  const auto note = [&](const bh::Result<bh::View>& reply) {
    results += reply ? std::string(reply->string()) : bh_status_name(reply.status());
  };
  std::thread([&] { host.begin_call("echo", "echo", bh::Value("hello "), note); }).join();
  host.run_until([&] { return !results.empty(); });
  host.begin_call("silent", "x", {}, note, 1);
  host.run_until([&] { return results.size() > 6; });
  BOOST_CHECK_EQUAL(results, "hello timeout");
  BOOST_CHECK_THROW(host.begin_call(std::string(2000, 's'), "x", {}, note), bh::Exception);
}

BOOST_AUTO_TEST_CASE(the_loop_thread_runs_the_loop_but_not_inside_a_callback) {
  const EchoHost host;
  BOOST_CHECK_EQUAL(*host.call_from_any_thread("echo", "echo", yaml("[1]")), yaml("[1]"));
  BOOST_CHECK_EQUAL(host.call_from_any_thread("silent", "x", {}, 20).status(), BH_ERROR_TIMEOUT);
  bh_status inside = BH_OK;
  host.context().after(0, [&] { inside = host.call_from_any_thread("echo", "echo").status(); });
  host.wait_for([&] { return inside != BH_OK; });
  BOOST_CHECK_EQUAL(inside, BH_ERROR_STATE);
  BOOST_CHECK_EQUAL(bh::Poster(host.context()).call("echo", "echo").status(),
                    BH_ERROR_WRONG_THREAD);
  BOOST_CHECK_EQUAL(host.call_from_any_thread(std::string(1025, 's'), "x").status(),
                    BH_ERROR_TOO_LARGE);
  BOOST_CHECK_EQUAL(bh_runtime_call(host.raw(), nullptr, "x", nullptr, 0, nullptr, nullptr),
                    BH_ERROR_ARGUMENT);
}

BOOST_AUTO_TEST_CASE(a_call_times_out_while_nobody_runs_the_loop_and_is_never_made) {
  const EchoHost host;
  const auto call = [&] { return host.call_from_any_thread("silent", "x", {}, 20).status(); };
  BOOST_CHECK_EQUAL(std::async(std::launch::async, call).get(), BH_ERROR_TIMEOUT);
  host.pass(20);
  BOOST_CHECK_EQUAL(host.heard, 0);
}

BOOST_AUTO_TEST_CASE(a_thread_that_waits_outlives_the_runtime) {
  auto host = std::make_unique<EchoHost>();
  const bh::Poster poster(host->context());
  auto waiting = std::async(std::launch::async, [runtime = host->raw()] {
    return bh_runtime_call(runtime, "silent", "x", nullptr, BH_FOREVER, nullptr, nullptr);
  });
  host->wait_for([&] { return host->heard == 1; });
  host.reset();
  BOOST_CHECK_NE(waiting.get(), BH_OK);
  BOOST_CHECK_EQUAL(poster.call("echo", "echo").status(), BH_ERROR_STOPPED);
}

BOOST_AUTO_TEST_CASE(begun_calls_are_bounded_keep_their_order_and_all_complete) {
  std::vector<std::int64_t> replies;
  const EchoHost host;
  std::int64_t accepted = 0;
  std::async(std::launch::async, [&] {
    while (host.begin(accepted, replies) == BH_OK) {
      ++accepted;
    }
  }).get();
  BOOST_CHECK_EQUAL(accepted, 4096);
  BOOST_CHECK_EQUAL(host.begin(0, replies), BH_ERROR_OVERFLOW);
  host.wait_for([&] { return replies.size() == 4096; });
  BOOST_CHECK(std::ranges::is_sorted(replies) && replies.front() == 0 && replies.back() == 4095);
  while (host.begin(1, replies) == BH_OK) {
  }
  host.stop();
  host.run(BH_PHASE_STOPPED);
  BOOST_CHECK_EQUAL(replies.size(), 2 * 4096);
  BOOST_CHECK_EQUAL(host.begin(0, replies), BH_ERROR_STOPPED);
}

BOOST_AUTO_TEST_SUITE_END()
