// Null, stale and wrong-thread arguments, and calls at the wrong moment: each gets a status.
#include <boost/test/unit_test.hpp>
#include <bulkhead/config.h>
#include <bulkhead/control.h>
#include <bulkhead/ext/fs.h>
#include <bulkhead/ext/lock.h>
#include <bulkhead/ext/monitor.h>
#include <bulkhead/ext/net.h>
#include <bulkhead/ext/poll.h>
#include <bulkhead/ext/quota.h>
#include <bulkhead/ext/spawn.h>

#include <thread>

#include "boot/scripts.hpp"
#include "compartment/handles.hpp"

using namespace bulkhead::test;

BOOST_FIXTURE_TEST_SUITE(misuse, TestHost)

// Calls a function with `first`, and zero or null for all else.
template <class First, class... Rest>
bh_status with_zeros(bh_status(BH_CALL* function)(First, Rest...),
                     std::type_identity_t<First> first) {
  return function(first, Rest{}...);
}

template <class Check> void for_each_host_function(Check check) {
  const auto each = [&](auto... functions) { (check(functions), ...); };
  each(bh_runtime_destroy, bh_runtime_add_plugin, bh_runtime_provide, bh_runtime_configure_file,
       bh_runtime_configure, bh_runtime_start, bh_runtime_run, bh_runtime_step,
       bh_runtime_run_thread, bh_runtime_enable, bh_runtime_disable, bh_runtime_restart,
       bh_runtime_report);
}

// Those for which zeros make no sense.
template <class Check> void for_each_context_function(bh::Context context, Check check) {
  const auto each = [&](auto... functions) { (check(functions), ...); };
  const bh_context& core = *context.raw();
  each(core.call, core.reply, core.fail, core.publish, core.subscribe, core.cancel, core.release,
       core.give_up);
  const auto& fs = context.extension<bh_fs_ext>(BH_EXT_FS);
  each(fs.open, fs.read, fs.write, fs.flush, fs.read_file, fs.replace_file, fs.stat, fs.list,
       fs.rename, fs.remove, fs.make_directory, fs.watch);
  const auto& lock = context.extension<bh_lock_ext>(BH_EXT_LOCK);
  each(lock.acquire, lock.read, lock.replace, lock.inspect);
  const auto& monitor = context.extension<bh_monitor_ext>(BH_EXT_MONITOR);
  each(monitor.verdict, monitor.report, monitor.metrics);
  const auto& net = context.extension<bh_net_ext>(BH_EXT_NET);
  each(net.listen, net.accept, net.connect, net.local_address, net.peer_address);
  const auto& poll = context.extension<bh_poll_ext>(BH_EXT_POLL);
  const auto& quota = context.extension<bh_quota_ext>(BH_EXT_QUOTA);
  each(poll.watch, poll.change, quota.lease, quota.try_lease, quota.usage, quota.survey);
  const auto& report = context.extension<bh_report_ext>(BH_EXT_REPORT);
  each(report.set_details, report.add_event, report.conceal);
  const auto& spawn = context.extension<bh_spawn_ext>(BH_EXT_SPAWN);
  each(spawn.start, spawn.stream, spawn.wait, spawn.signal, spawn.process_id);
  const auto& stream = context.extension<bh_stream_ext>(BH_EXT_STREAM);
  const auto& timer = context.extension<bh_timer_ext>(BH_EXT_TIMER);
  const auto& work = context.extension<bh_work_ext>(BH_EXT_WORK);
  each(stream.read, stream.write, stream.finish, timer.after, timer.every, work.run,
       work.make_poster);
}

BOOST_AUTO_TEST_CASE(null_arguments) {
  for_each_host_function(
      [](auto function) { BOOST_CHECK_EQUAL(with_zeros(function, nullptr), BH_ERROR_ARGUMENT); });
  BOOST_CHECK_EQUAL(bh_runtime_create(nullptr, nullptr, nullptr), BH_ERROR_ARGUMENT);
  BOOST_CHECK_EQUAL(with_zeros(bh_runtime_add_plugin, raw()), BH_ERROR_ARGUMENT);
  BOOST_CHECK_EQUAL(with_zeros(bh_runtime_provide, raw()), BH_ERROR_ARGUMENT);
  BOOST_CHECK_EQUAL(with_zeros(bh_runtime_configure, raw()), BH_ERROR_ARGUMENT);
  BOOST_CHECK_EQUAL(with_zeros(bh_runtime_configure_file, raw()), BH_ERROR_ARGUMENT);
  BOOST_CHECK_EQUAL(with_zeros(bh_runtime_report, raw()), BH_ERROR_ARGUMENT);
  BOOST_CHECK_EQUAL(with_zeros(bh_runtime_phase, raw()), BH_ERROR_ARGUMENT);
  BOOST_CHECK_EQUAL(with_zeros(bh_runtime_next_timeout, raw()), BH_ERROR_ARGUMENT);
  BOOST_CHECK_EQUAL(with_zeros(bh_report_load, nullptr), BH_ERROR_ARGUMENT);
  BOOST_CHECK_EQUAL(with_zeros(bh_control_send, nullptr), BH_ERROR_ARGUMENT);
  BOOST_CHECK_EQUAL(with_zeros(bh_report_to_metrics, nullptr), BH_ERROR_ARGUMENT);
  BOOST_CHECK_EQUAL(with_zeros(bh_value_copy, nullptr), BH_ERROR_ARGUMENT);
  BOOST_CHECK_EQUAL(bh_runtime_stop(nullptr), BH_ERROR_ARGUMENT);
  BOOST_CHECK(bh_runtime_context(nullptr) == nullptr);
  for_each_context_function(context(), [&](auto function) {
    BOOST_CHECK_EQUAL(with_zeros(function, nullptr), BH_ERROR_ARGUMENT);
    const bh_status status = with_zeros(function, context().raw());
    BOOST_CHECK_MESSAGE(status == BH_ERROR_ARGUMENT || status == BH_ERROR_STALE,
                        bh_status_name(status) << " from " << typeid(function).name());
  });
}

BOOST_AUTO_TEST_CASE(the_wrong_thread) {
  std::vector<bh_status> statuses;
  std::thread([&] {
    for_each_host_function([&](auto function) { statuses.push_back(with_zeros(function, raw())); });
    for_each_context_function(context(), [&](auto function) {
      statuses.push_back(with_zeros(function, context().raw()));
    });
    context().log(BH_LOG_INFO, "from afar");
  }).join();
  BOOST_CHECK_EQUAL(std::ranges::count(statuses, BH_ERROR_WRONG_THREAD), statuses.size());
  CHECK_CONTAINS(logged(), "@host: from afar");
}

BOOST_AUTO_TEST_CASE(a_handle_fits_the_integer_of_a_value) {
  struct Unanswered final : bulkhead::Request {
    void answer(bh::Result<bh::View>) override {}
  } request;
  bulkhead::HandleTable table(UINT32_MAX);
  for (int round = 0; round < 2; ++round) {
    const bh_handle handle = table.add(request);
    BOOST_CHECK_GT(bh::Value(handle).integer_or(0), 0);
    table.remove(handle);
    BOOST_CHECK(table.find(handle) == nullptr);
  }
}

BOOST_AUTO_TEST_CASE(handles_that_have_ended_or_are_anothers) {
  add({.id = "plain"});
  boot_yaml("plugins: [{id: a, use: plain}]");
  const bh_context* const mine = context().raw();
  const bh_context* const theirs = context_of("a").raw();
  const bh_handle ended = context().every(1000, [] {}).handle();
  const bh::Resource successor = context().every(1000, [] {});
  BOOST_CHECK_EQUAL(mine->release(mine, ended), BH_ERROR_STALE);
  BOOST_CHECK_EQUAL(theirs->release(theirs, successor.handle()), BH_ERROR_STALE);
  BOOST_CHECK_EQUAL(mine->cancel(mine, successor.handle()), BH_ERROR_STALE);
  BOOST_CHECK_EQUAL(mine->reply(mine, successor.handle(), nullptr), BH_ERROR_STALE);
  BOOST_CHECK_EQUAL(mine->release(mine, UINT64_MAX), BH_ERROR_STALE);
  BOOST_CHECK_EQUAL(
      context().extension<bh_poll_ext>(BH_EXT_POLL).change(mine, successor.handle(), 0),
      BH_ERROR_STALE);
  BOOST_CHECK_EQUAL(mine->release(mine, successor.handle()), BH_OK);
  BOOST_CHECK(change(*this, bh_runtime_disable, "a"));
  BOOST_CHECK_EQUAL(theirs->publish(theirs, "late", nullptr), BH_ERROR_STOPPED);
}

BOOST_AUTO_TEST_CASE(calls_at_the_wrong_moment) {
  BOOST_CHECK_EQUAL(bh_runtime_run(raw(), BH_PHASE_BOOTED), BH_ERROR_STATE);
  BOOST_CHECK_EQUAL(bh_runtime_restart(raw(), "a", nullptr), BH_ERROR_STATE);
  boot();
  BOOST_CHECK_EQUAL(bh_runtime_start(raw(), nullptr), BH_ERROR_STATE);
  BOOST_CHECK_EQUAL(bh_runtime_restart(raw(), "a", nullptr), BH_ERROR_NOT_FOUND);
  BOOST_CHECK_THROW(add({.id = "late"}), bh::Exception);
  std::vector<bh_status> nested;
  context().after(0, [&] {
    nested = {bh_runtime_step(raw(), 0), bh_runtime_run(raw(), BH_PHASE_STOPPED),
              bh_runtime_destroy(raw())};
  });
  wait_for([&] { return !nested.empty(); });
  BOOST_CHECK_EQUAL(std::ranges::count(nested, BH_ERROR_STATE), 3);
}

BOOST_AUTO_TEST_CASE(malformed_values) {
  const bh_context* const host = context().raw();
  bh_value endless{};
  endless = bh_list(&endless, 1);
  const bh_member numbered[] = {{bh_integer(1), bh_integer(1)}};
  for (const bh_value& value :
       {endless, bh_typed(99, 0), bh_typed(BH_STRING, 4), bh_map(numbered, 1)}) {
    BOOST_CHECK_NE(host->publish(host, "topic", &value), BH_OK);
  }
}

BOOST_AUTO_TEST_CASE(flags_of_a_later_release) {
  constexpr std::uint32_t later = 1U << 20U;
  BOOST_CHECK_THROW(bh::Host({.flags = later}), bh::Exception);

  const bh::Value config = yaml("plugins: []");
  const bh_config_layer layer{sizeof layer, later, nullptr, config.raw(), nullptr};
  const bh_config_layer* const layers[] = {&layer, nullptr};
  BOOST_CHECK_EQUAL(bh_runtime_configure_layers(raw(), layers, nullptr), BH_ERROR_ARGUMENT);

  bh_value* json = nullptr;
  BOOST_CHECK_EQUAL(bh_value_to_json(config.raw(), later, &json, nullptr), BH_ERROR_ARGUMENT);

  const char* const words[] = {"program", nullptr};
  const bh_spawn_options options{sizeof options, later, words, nullptr, nullptr,
                                 nullptr,        0,     0,     0,       0};
  BOOST_CHECK_THROW(context().begin(
                        context().extension<bh_spawn_ext>(BH_EXT_SPAWN).start,
                        [](const bh::Result<bh::Resource>&) {}, &options),
                    bh::Exception);

  const bh_need need{
      .size = sizeof need, .flags = later, .service = "other", .min_version = 1, .max_version = 0};
  const bh_need* const needs[] = {&need, nullptr};
  bh_plugin plugin{};
  plugin.size = sizeof plugin;
  plugin.abi_version = BH_ABI_VERSION;
  plugin.id = "needy";
  plugin.needs = needs;
  BOOST_CHECK_EQUAL(bh_runtime_add_plugin(raw(), &plugin, nullptr), BH_ERROR_ARGUMENT);
}

BOOST_AUTO_TEST_CASE(an_exception_from_a_plugin_without_the_wrapper_fails_that_plugin) {
  bh_plugin thrower{};
  thrower.size = sizeof thrower;
  thrower.abi_version = BH_ABI_VERSION;
  thrower.id = "thrower";
  thrower.start = [](void*, const bh_context*, bh_handle) { throw std::runtime_error("oops"); };
  add_plugin(&thrower);
  BOOST_CHECK_EQUAL(boot_yaml("plugins: [{id: a, use: thrower}]"), BH_OUTCOME_DEGRADED);
  BOOST_CHECK_EQUAL(cause_of(*this, "a"), "start_failed: uncaught exception: oops");
  BOOST_CHECK_EQUAL(plugin("a")["cause"]["status"].string(), "exception");
}

BOOST_AUTO_TEST_SUITE_END()
