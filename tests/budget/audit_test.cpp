// Descriptors that are opened behind the broker's back, and the sentinel that follows them.
#include <boost/test/unit_test.hpp>
#include <bulkhead/ext/quota.h>
#include <bulkhead/testing.h>

#include <cstdio>
#include <future>
#include <thread>

#include "boot/scripts.hpp"
#include "compartment/compartment.hpp"
#include "support/files.hpp"
#include "support/platform.hpp"

using namespace bulkhead::test;

BOOST_FIXTURE_TEST_SUITE(audits, TestHost)

// Descriptors outside any quota.
class RawFiles {
public:
  RawFiles() { write_file(directory_ / "file", ""); }

  void open(int count = 1) {
    for (; count > 0; --count) {
      files_.emplace_back(std::fopen((directory_ / "file").c_str(), "rb"), std::fclose);
    }
  }

private:
  TemporaryDirectory directory_;
  std::vector<std::shared_ptr<std::FILE>> files_;
};

// A thread of the host's, which exists before the callback in which it is made to act.
class HostThread {
public:
  explicit HostThread(const std::function<void()>& act)
      : thread_([act, begin = begin_.get_future()] {
          begin.wait();
          act();
        }) {}

  void act() {
    begin_.set_value();
    thread_.join();
  }

private:
  std::promise<void> begin_;
  std::thread thread_;
};

void audit_now(const TestHost& host) {
  const bh::Context context = host.context();
  host.await<bh::Value>(context, context.extension<bh_quota_ext>(BH_EXT_QUOTA).survey).check();
}

// On a stopped clock.
void in_callback_of(const TestHost& host, const std::string& id,
                    const std::function<void()>& body) {
  host.context_of(id).after(0, body);
  bh_test_advance(host.raw(), 0);
}

std::int64_t blamed_on(const TestHost& host, std::string_view id) {
  return host.plugin(id)["fds"]["likely_raw"].integer_or(-1);
}

// One callback is proof only if no other thread has run in it, and ThreadSanitizer has one that
// wakes when it likes. There, a boot that has named nobody is repeated.
std::unique_ptr<TestHost> boot_until_blamed(const std::string& config, std::string_view id) {
  for (int attempt = 1;; ++attempt) {
    auto host = std::make_unique<TestHost>();
    bh_test_stop_clock(host->raw());
    host->boot_yaml(config);
    if (!thread_sanitized || blamed_on(*host, id) != 0 || attempt == 20) {
      return host;
    }
  }
}

BOOST_AUTO_TEST_CASE(raw_descriptors_shrink_the_pool_and_are_laid_at_the_likely_door) {
  const auto host = boot_until_blamed(R"({descriptors: {ceiling: 200}, plugins: [
    {id: honest, use: drill, config: {hold_fds: 7}}, {id: sly, use: drill, config: {raw_fds: 40}}]})",
                                      "sly");
  const bh::Value descriptors = host->report()["descriptors"];
  BOOST_CHECK_EQUAL(descriptors["unaccounted"].integer_or(0), 40);
  BOOST_CHECK_EQUAL(descriptors["budget"].integer_or(0),
                    200 - descriptors["host_headroom"].integer_or(0) -
                        descriptors["runtime"].integer_or(0) - 40);
  BOOST_CHECK_EQUAL(host->plugin("sly")["fds"]["likely_raw"].integer_or(0), 40);
  BOOST_CHECK_EQUAL(host->plugin("honest")["fds"]["likely_raw"].integer_or(-1), 0);
  CHECK_CONTAINS(host->report_text(),
                 "40 descriptors were opened outside the broker, probably by sly");

  BOOST_CHECK(change(*host, bh_runtime_disable, "sly"));
  audit_now(*host);
  BOOST_CHECK_EQUAL(host->report()["descriptors"]["unaccounted"].integer_or(-1), 0);
}

// On a stopped clock, each start shares its counts with the starts beside it.
BOOST_AUTO_TEST_CASE(among_many_quick_starts_only_the_one_that_opens_is_blamed) {
  std::string entries;
  for (int index = 0; index < 20; ++index) {
    entries += "{id: p" + std::to_string(index) +
               ", use: drill, config: {raw_fds: " + (index == 11 ? "9" : "0") + "}},";
  }
  const auto host = boot_until_blamed("plugins: [" + entries + "]", "p11");
  for (int index = 0; index < 20; ++index) {
    BOOST_CHECK_EQUAL(host->plugin("p" + std::to_string(index))["fds"]["likely_raw"].integer_or(-1),
                      index == 11 ? 9 : 0);
  }
}

BOOST_AUTO_TEST_CASE(what_the_host_opens_is_blamed_on_no_plugin) {
  const TemporaryDirectory directory;
  write_file(directory / "file", "");
  boot_yaml("plugins: [{id: a, use: drill}]");
  std::vector<std::shared_ptr<std::FILE>> files;
  files.reserve(100);
  for (int file = 0; file < 100; ++file) {
    files.emplace_back(std::fopen((directory / "file").c_str(), "rb"), std::fclose);
  }
  await<bh::Value>(context(), context().extension<bh_quota_ext>(BH_EXT_QUOTA).survey).check();
  BOOST_CHECK_EQUAL(plugin("a")["fds"]["likely_raw"].integer_or(-1), 0);
  CHECK_CONTAINS(report_text(), "36 descriptors more than the host's headroom");
  CHECK_CONTAINS(report_text(), "by an unknown owner");
}

BOOST_AUTO_TEST_CASE(a_busy_plugin_is_not_blamed_for_what_another_thread_opens_meanwhile) {
  RawFiles files;
  // It opens one each millisecond, whoever runs.
  const auto pass_time = [&](HostThread& thread) {
    thread.act();
    move_clock(1);
  };
  add({.id = "plain"});
  bh_test_stop_clock(raw());
  boot_yaml("plugins: [{id: busy, use: plain}]");
  for (int round = 0; round < 60; ++round) {
    HostThread between([&] { files.open(); });
    pass_time(between);
    HostThread meanwhile([&] { files.open(); });
    in_callback_of(*this, "busy", [&] { pass_time(meanwhile); });
    audit_now(*this);
  }
  BOOST_CHECK_EQUAL(report()["descriptors"]["unaccounted"].integer_or(0), 120);
  BOOST_CHECK_EQUAL(blamed_on(*this, "busy"), 0);
  BOOST_CHECK(!contains(report_text(), "probably by busy"));
}

BOOST_AUTO_TEST_CASE(nor_for_bursts_that_all_fall_into_its_callbacks) {
  RawFiles files;
  add({.id = "plain"});
  bh_test_stop_clock(raw());
  boot_yaml("plugins: [{id: busy, use: plain}]");
  files.open();
  for (int round = 0; round < 4; ++round) {
    audit_now(*this);
    HostThread thread([&] { files.open(20); });
    in_callback_of(*this, "busy", [&] { thread.act(); });
    move_clock(100);
  }
  audit_now(*this);
  BOOST_CHECK_EQUAL(report()["descriptors"]["unaccounted"].integer_or(0), 81);
  BOOST_CHECK_EQUAL(blamed_on(*this, "busy"), 0);
}

BOOST_AUTO_TEST_CASE(a_steady_leak_is_named_though_another_thread_runs_in_each_callback) {
  RawFiles files;
  add({.id = "plain"});
  bh_test_stop_clock(raw());
  boot_yaml("plugins: [{id: leaky, use: plain}, {id: honest, use: plain}]");
  for (int round = 0; round < 50; ++round) {
    for (const std::string id : {"leaky", "honest"}) {
      HostThread thread([] {});
      in_callback_of(*this, id, [&] {
        thread.act();
        files.open(id == "leaky" ? 1 : 0);
        move_clock(1);
      });
    }
    move_clock(10);
    audit_now(*this);
  }
  BOOST_CHECK_GE(blamed_on(*this, "leaky"), 36);
  BOOST_CHECK_EQUAL(blamed_on(*this, "honest"), 0);
}

// The runtime's relays run as callbacks of the isolated plugin, and they call the host's `log`.
BOOST_AUTO_TEST_CASE(what_appears_in_the_host_is_never_blamed_on_an_isolated_plugin) {
  RawFiles files;
  boot_yaml("plugins: [{id: far, use: drill, isolation: process}, {id: near, use: drill}]");
  const bulkhead::SharedParts& shared = bulkhead::Compartment::of(context().raw()).shared();
  files.open();
  for (int round = 0; round < 20 && blamed_on(*this, "near") == 0; ++round) {
    audit_now(*this);
    for (std::uint32_t number = 0; number < 10; ++number) {
      if (bulkhead::Compartment* const each = shared.find_compartment(number)) {
        each->enter([&] { files.open(2); });
      }
    }
    audit_now(*this);
    files.open();
  }
  // Wine has no clocks of threads, so it cannot tell that those which wait for the helper are idle.
  BOOST_CHECK(on_windows || blamed_on(*this, "near") > 0);
  BOOST_CHECK_EQUAL(blamed_on(*this, "far"), 0);
}

BOOST_AUTO_TEST_CASE(the_sentinel_warns_of_growth_before_the_limit_and_keeps_a_bounded_timeline) {
  add({.id = "plain"});
  BOOST_REQUIRE_EQUAL(bh_test_stop_clock(raw()), BH_OK);
  boot_yaml(
      R"(plugins: [{id: watch, use: sentinel, config: {interval_ms: 100, samples: 6, window: 5}},
    {id: steady, use: drill, config: {hold_fds: 9}}, {id: leaky, use: plain, fds: {limit: 30}}])");
  const auto latest = [&] {
    const bh::Value timeline = plugin("watch")["details"]["timeline"];
    return bh::Value(timeline.at(timeline.size() - 1)["plugins"]);
  };
  const auto warned = [&](const char* id) {
    return std::ranges::any_of(events_of(report(), "descriptor_growth"), [&](bh::View event) {
      return event["message"].string().starts_with(id);
    });
  };
  // Before each sample, the plugin takes one more.
  std::vector<bh::Resource> leaked;
  const bh::Context leaky = context_of("leaky");
  while (!warned("leaky") && leaked.size() < 29) {
    leaked.push_back(
        *await<bh::Resource>(leaky, leaky.extension<bh_quota_ext>(BH_EXT_QUOTA).lease, 1U, 0U));
    BOOST_REQUIRE_EQUAL(bh_test_advance(raw(), 100), BH_OK);
    BOOST_CHECK_EQUAL(latest()["leaky"]["lease"], bh::Value(leaked.size()));
  }
  BOOST_CHECK_EQUAL(leaked.size(), 5);
  BOOST_REQUIRE_EQUAL(bh_test_advance(raw(), 1000), BH_OK);
  BOOST_CHECK(warned("leaky") && !warned("steady"));
  BOOST_CHECK_EQUAL(plugin("watch")["details"]["timeline"].size(), 6);
  BOOST_CHECK_EQUAL(latest()["steady"], yaml("lease: 9"));
}

BOOST_AUTO_TEST_SUITE_END()
