// Memory and threads are given back, also when memory is short.
#include <boost/test/unit_test.hpp>

#include <latch>

#include "boot/scripts.hpp"
#include "log/log.hpp"
#include "loop/job_pool.hpp"
#include "support/allocations.hpp"
#include "support/platform.hpp"
#include "support/program.hpp"

using namespace bulkhead::test;

BOOST_AUTO_TEST_SUITE(given_back)

BOOST_AUTO_TEST_CASE(plugins_that_reloads_have_removed_are_freed) {
  const bh::Host host;
  host.boot();
  int number = 0;
  const auto reload = [&](int times) {
    for (; times > 0; --times) {
      host.configure(yaml("plugins: [{id: p" + std::to_string(++number) + ", use: drill}]"));
      host.run(BH_PHASE_SETTLED);
    }
  };
  reload(300); // by then the report's list of events is full
  const std::int64_t blocks = live_allocations();
  reload(300);
  BOOST_CHECK_LT(live_allocations() - blocks, 100);
}

BOOST_AUTO_TEST_CASE(idle_job_threads_end) {
  std::latch all_run(8);
  bulkhead::JobPool pool(std::chrono::milliseconds(20));
  for (int job = 0; job < 8; ++job) {
    pool.submit([&] { all_run.arrive_and_wait(); }, [] {}).check();
  }
  all_run.wait();
  eventually([&] { return pool.thread_count() == 0; });
  std::atomic<bool> ran = false;
  BOOST_CHECK(pool.submit([&] { ran = true; }, [] {}));
  eventually([&] { return ran.load(); });
}

// The plugins are in C, so that the failures all hit the runtime.
struct Stoppable {
  static inline int destroyed = 0;

  static void BH_CALL start(void*, const bh_context* context, bh_handle request) {
    context->subscribe(
        context, "bulkhead.*", [](void*, const bh_event*) {}, nullptr, nullptr);
    static_cast<const bh_timer_ext*>(context->extension(context, BH_EXT_TIMER))
        ->after(
            context, 60'000, [](void*, const bh_error*) {}, nullptr, nullptr);
    context->reply(context, request, nullptr);
  }

  static const bh_plugin* manifest() {
    static bh_plugin plugin{};
    plugin.size = sizeof plugin;
    plugin.abi_version = BH_ABI_VERSION;
    plugin.id = "stoppable";
    plugin.start = start;
    plugin.stop = [](void*, const bh_context* context, bh_handle request) {
      context->reply(context, request, nullptr);
    };
    plugin.destroy = [](void*) { ++destroyed; };
    return &plugin;
  }
};

BOOST_AUTO_TEST_CASE(destroy_stops_every_plugin_whichever_allocations_fail) {
  const TemporaryDirectory home;
  const bh::Value config = yaml("plugins: [{id: a, use: stoppable, stop_timeout: 100ms},"
                                " {id: b, use: stoppable, stop_timeout: 100ms, needs: a}]");
  int failures = 0;
  for (const std::uint64_t count : {1, 20}) {
    const std::uint64_t stride = emulated || on_windows || thread_sanitized ? 23
                                 : count == 1                               ? 1
                                                                            : 7;
    for (std::uint64_t skip = 0, made = 1; skip < made; skip += stride) {
      bh_host_options options{};
      options.size = sizeof options;
      options.home = home.path().c_str();
      bh_runtime* runtime = nullptr;
      bh::Host::attempt(bh_runtime_create, &options, &runtime).check();
      bh::Host::attempt(bh_runtime_add_plugin, runtime, Stoppable::manifest()).check();
      bh::Host::attempt(bh_runtime_configure, runtime, config.raw()).check();
      bh::Host::attempt(bh_runtime_start, runtime).check();
      bh_runtime_run(runtime, BH_PHASE_SETTLED);
      Stoppable::destroyed = 0;
      const std::uint64_t before = allocations();
      fail_allocations(skip, count);
      const bh_status status = bh_runtime_destroy(runtime);
      fail_allocations(0, 0);
      made = std::max(made, allocations() - before);
      BOOST_TEST_CONTEXT(count << " allocations fail after " << skip) {
        BOOST_REQUIRE_EQUAL(status, BH_OK);
        BOOST_REQUIRE_EQUAL(Stoppable::destroyed, 2);
      }
      ++failures;
    }
  }
  BOOST_CHECK_GT(failures, 10);
}

BOOST_AUTO_TEST_CASE(each_of_many_secrets_that_begin_alike_is_hidden_and_nothing_else) {
  bulkhead::Log log(nullptr, BH_LOG_INFO, nullptr);
  for (int number = 0; number < 2000; number += 2) {
    log.conceal("sk-live-" + std::to_string(number) + "-key").check();
  }
  for (int number = 0; number < 2000; ++number) {
    const std::string word = "sk-live-" + std::to_string(number) + "-key";
    BOOST_REQUIRE_EQUAL(log.redact("<" + word + ">"),
                        number % 2 == 0 ? "<[secret]>" : "<" + word + ">");
  }
}

BOOST_AUTO_TEST_SUITE_END()
