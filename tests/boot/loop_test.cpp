// The ways to run the loop, and what happens to all that is under way when it stops.
#include <boost/test/unit_test.hpp>
#include <bulkhead/ext/quota.h>

#include <atomic>
#include <future>
#include <latch>
#include <semaphore>
#include <thread>

#include "boot/scripts.hpp"

using namespace bulkhead::test;

BOOST_AUTO_TEST_SUITE(loops)

bh_poster* poster_of(bh::Context context) {
  bh_poster* poster = nullptr;
  context.check(context.extension<bh_work_ext>(BH_EXT_WORK).make_poster(context.raw(), &poster),
                "work.make_poster");
  return poster;
}

BOOST_AUTO_TEST_CASE(a_host_steps_only_when_it_is_told_to) {
  std::counting_semaphore<> woken(0);
  TestHost host({.wake = [&] { woken.release(); }});
  host.add({.id = "slow"}, {.start = [](bh::Context context, bh::Request request) {
             context.run(
                 [](bh_job*) { std::this_thread::sleep_for(std::chrono::milliseconds(20)); },
                 [=](const auto&) { context.after(20, [=] { request.reply(); }); });
           }});
  host.configure(yaml("plugins: [{id: a, use: slow}]"));
  host.start();
  int steps = 0;
  for (; host.phase() < BH_PHASE_SETTLED; ++steps) {
    std::uint32_t timeout_ms = 0;
    BOOST_REQUIRE_EQUAL(bh_runtime_next_timeout(host.raw(), &timeout_ms), BH_OK);
    static_cast<void>(woken.try_acquire_for(std::chrono::milliseconds(timeout_ms)));
    host.step(0);
  }
  BOOST_CHECK_EQUAL(host.outcome(), BH_OUTCOME_READY);
  BOOST_CHECK_LT(steps, 100);
}

BOOST_AUTO_TEST_CASE(a_thread_posts_while_the_runtime_shuts_down) {
  for (int round = 0; round < 20; ++round) {
    std::optional<TestHost> host(std::in_place);
    bh_poster* const poster = poster_of(host->context());
    host->start();
    BOOST_REQUIRE_EQUAL(bh_runtime_run_thread(host->raw(), nullptr), BH_OK);
    BOOST_CHECK_EQUAL(bh_runtime_step(host->raw(), 0), BH_ERROR_WRONG_THREAD);
    std::atomic<int> ran = 0;
    const bh_done_fn count = [](void* user, const bh_error*) {
      ++*static_cast<std::atomic<int>*>(user);
    };
    auto accepted = std::async(std::launch::async, [&] {
      int total = 0;
      for (bh_status status = BH_OK; status != BH_ERROR_STOPPED; std::this_thread::yield()) {
        status = poster->post(poster, count, &ran);
        total += status == BH_OK ? 1 : 0;
      }
      return total;
    });
    while (ran < 10) {
      std::this_thread::yield();
    }
    host->stop();
    BOOST_CHECK_EQUAL(bh_runtime_join(host->raw()), BH_OK);
    host.reset();
    BOOST_CHECK_EQUAL(accepted.get(), ran.load());
    BOOST_CHECK_EQUAL(poster->post(poster, count, &ran), BH_ERROR_STOPPED);
    poster->release(poster);
  }
}

BOOST_AUTO_TEST_CASE(a_stop_inside_a_service_call_waits_for_its_return) {
  TestHost host;
  host.add({.id = "door", .provides = {{"door"}}},
           {.serve = [&](bh::Context, const bh::Call& call) {
             host.stop();
             host.trace.emplace_back("served");
             call.request.reply("bye");
           }});
  host.boot_yaml("plugins: [{id: a, use: door}]");
  BOOST_CHECK_EQUAL(host.call("door", "close")->string(), "bye");
  host.run(BH_PHASE_STOPPED);
  BOOST_CHECK_EQUAL(take_trace(host), "start a, served, stop a, destroy a");
}

BOOST_AUTO_TEST_CASE(a_shutdown_wakes_every_waiter_once_and_before_destroy) {
  TestHost host;
  host.provide("silent", 1, [](const bh::Call&) {});
  host.add({.id = "plain"});
  host.boot_yaml("plugins: [{id: a, use: plain, fds: {limit: 1}, max_jobs: 1}]");
  const bh::Context plugin = host.context_of("a");
  const auto note = [&](const char* what) {
    return [&, what](const auto& result) {
      host.trace.push_back(std::string(what) + " " + bh_status_name(result.status()));
    };
  };
  const auto& quota = plugin.extension<bh_quota_ext>(BH_EXT_QUOTA);
  const auto& work = plugin.extension<bh_work_ext>(BH_EXT_WORK);
  const auto held = host.await<bh::Resource>(plugin, quota.lease, 1U, 0U);
  std::atomic<bool> running = false;
  const auto until_cancelled = [&](bh_job* job) {
    for (running = true; work.cancelled(job) == 0;) {
      std::this_thread::yield();
    }
  };
  plugin.begin(quota.lease, note("lease"), 1U, BH_FOREVER);
  plugin.begin(plugin.extension<bh_timer_ext>(BH_EXT_TIMER).after, note("timer"), 3'600'000U);
  plugin.call("silent", "wait", {}, note("call"));
  plugin.run(until_cancelled, note("running job"));
  plugin.run(until_cancelled, note("queued job"));
  host.wait_for([&] { return running.load(); });
  host.trace.clear();
  host.stop();
  host.run(BH_PHASE_STOPPED);
  BOOST_CHECK(host.trace.front() == "stop a" && host.trace.back() == "destroy a");
  std::ranges::sort(host.trace);
  BOOST_CHECK_EQUAL(take_trace(host), "call cancelled, destroy a, lease cancelled, queued job "
                                      "cancelled, running job ok, stop a, timer cancelled");
}

BOOST_AUTO_TEST_CASE(blocked_jobs_of_one_plugin_leave_threads_for_another) {
  std::counting_semaphore<> gate(0);
  TestHost host;
  host.add({.id = "plain"});
  host.boot_yaml("plugins: [{id: hog, use: plain}, {id: other, use: plain}]");
  int finished = 0;
  for (int job = 0; job < 20; ++job) {
    host.context_of("hog").run([&](bh_job*) { gate.acquire(); }, [&](const auto&) { ++finished; });
  }
  host.context_of("other").run([](bh_job*) {}, [&](const auto&) { ++finished; });
  host.wait_for([&] { return finished == 1; });
  gate.release(20);
  host.wait_for([&] { return finished == 21; });
  BOOST_CHECK_EQUAL(host.outcome(), BH_OUTCOME_READY);
}

BOOST_AUTO_TEST_CASE(an_instance_with_a_stuck_job_is_reported_and_not_destroyed) {
  std::promise<void> gate;
  std::atomic<bool> running = false;
  TestHost host;
  host.add({.id = "plain"});
  host.boot_yaml("plugins: [{id: a, use: plain, stop_timeout: 50ms}]");
  const auto stuck = [&](bh_job*) {
    running = true;
    gate.get_future().wait();
  };
  host.context_of("a").run(
      stuck, [](const auto&) {}, 3);
  host.wait_for([&] { return running.load(); });
  BOOST_CHECK(change(host, bh_runtime_disable, "a"));
  BOOST_CHECK(cause_of(host, "a").starts_with("stuck: "));
  BOOST_CHECK_EQUAL(host.plugin("a")["fds"]["in_use"].integer_or(0), 3);
  BOOST_CHECK_EQUAL(take_trace(host), "start a, stop a");
  gate.set_value();
  host.wait_for([&] { return host.state("a") == "disabled"; });
  BOOST_CHECK_EQUAL(take_trace(host), "destroy a");
}

BOOST_AUTO_TEST_CASE(a_slow_subscriber_loses_the_oldest_events_and_is_told) {
  const TestHost host;
  std::vector<std::pair<std::int64_t, std::uint32_t>> seen;
  const bh::Resource subscription = host.context().subscribe("tick*", [&](const bh_event* event) {
    seen.emplace_back(bh::View(event->value).integer_or(-1), event->missed);
  });
  for (unsigned number = 0; number < BH_EVENT_QUEUE_SIZE + 10; ++number) {
    host.context().publish("tick.fast", bh::Value(number));
  }
  host.context().publish("other", {});
  host.wait_for([&] { return seen.size() == BH_EVENT_QUEUE_SIZE; });
  BOOST_CHECK(seen.front().first == 10 && seen.front().second == 10 && seen.back().second == 0);
}

BOOST_AUTO_TEST_CASE(runtimes_share_a_process) {
  // All four are up before one ends. ThreadSanitizer does not see libuv close a descriptor, and
  // would take the reuse of its number by another thread for a race.
  std::latch booted(4);
  std::vector<std::future<bh_outcome>> outcomes;
  outcomes.reserve(4);
  for (int index = 0; index < 4; ++index) {
    outcomes.push_back(std::async(std::launch::async, [&booted] {
      TestHost host({.descriptor_ceiling = 64});
      const bh_outcome outcome =
          host.boot_yaml("plugins: [{id: a, use: drill, config: {hold_fds: 100}}]");
      booted.arrive_and_wait();
      return outcome;
    }));
  }
  for (auto& outcome : outcomes) {
    BOOST_CHECK_EQUAL(outcome.get(), BH_OUTCOME_READY);
  }
}

BOOST_AUTO_TEST_SUITE_END()
