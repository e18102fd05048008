// Descriptors that are opened behind the broker's back, and the sentinel that follows them.
#include <boost/test/unit_test.hpp>
#include <bulkhead/ext/quota.h>
#include <bulkhead/testing.h>

#include <cstdio>

#include "boot/scripts.hpp"
#include "support/files.hpp"

using namespace bulkhead::test;

BOOST_FIXTURE_TEST_SUITE(audits, TestHost)

BOOST_AUTO_TEST_CASE(raw_descriptors_shrink_the_pool_and_are_laid_at_the_likely_door) {
  boot_yaml(R"({descriptors: {ceiling: 200}, plugins: [
    {id: honest, use: drill, config: {hold_fds: 7}}, {id: sly, use: drill, config: {raw_fds: 40}}]})");
  const bh::Value descriptors = report()["descriptors"];
  BOOST_CHECK_EQUAL(descriptors["unaccounted"].integer_or(0), 40);
  BOOST_CHECK_EQUAL(descriptors["budget"].integer_or(0),
                    200 - descriptors["host_headroom"].integer_or(0) -
                        descriptors["runtime"].integer_or(0) - 40);
  BOOST_CHECK_EQUAL(plugin("sly")["fds"]["likely_raw"].integer_or(0), 40);
  BOOST_CHECK_EQUAL(plugin("honest")["fds"]["likely_raw"].integer_or(-1), 0);
  CHECK_CONTAINS(report_text(), "40 descriptors were opened outside the broker, probably by sly");

  BOOST_CHECK(change(*this, bh_runtime_disable, "sly"));
  await<bh::Value>(context(), context().extension<bh_quota_ext>(BH_EXT_QUOTA).survey).check();
  BOOST_CHECK_EQUAL(report()["descriptors"]["unaccounted"].integer_or(-1), 0);
}

// On a stopped clock, each start shares its counts with the starts beside it.
BOOST_AUTO_TEST_CASE(among_many_quick_starts_only_the_one_that_opens_is_blamed) {
  std::string entries;
  for (int index = 0; index < 20; ++index) {
    entries += "{id: p" + std::to_string(index) +
               ", use: drill, config: {raw_fds: " + (index == 11 ? "9" : "0") + "}},";
  }
  BOOST_REQUIRE_EQUAL(bh_test_stop_clock(raw()), BH_OK);
  boot_yaml("plugins: [" + entries + "]");
  for (int index = 0; index < 20; ++index) {
    BOOST_CHECK_EQUAL(plugin("p" + std::to_string(index))["fds"]["likely_raw"].integer_or(-1),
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
  const TemporaryDirectory directory;
  write_file(directory / "file", "");
  std::vector<std::shared_ptr<std::FILE>> files;
  // To the audit this is a thread that opens one each millisecond, whoever runs.
  const auto pass_time = [&](int milliseconds) {
    for (; milliseconds > 0; --milliseconds) {
      files.emplace_back(std::fopen((directory / "file").c_str(), "rb"), std::fclose);
      move_clock(1);
    }
  };
  add({.id = "plain"});
  bh_test_stop_clock(raw());
  boot_yaml("plugins: [{id: busy, use: plain}]");
  for (int round = 0; round < 4; ++round) {
    pass_time(2);
    context_of("busy").after(0, [&] { pass_time(18); });
    bh_test_advance(raw(), 0);
    await<bh::Value>(context(), context().extension<bh_quota_ext>(BH_EXT_QUOTA).survey).check();
  }
  BOOST_CHECK_EQUAL(report()["descriptors"]["unaccounted"].integer_or(0), 80);
  BOOST_CHECK_EQUAL(plugin("busy")["fds"]["likely_raw"].integer_or(-1), 0);
  BOOST_CHECK(!contains(report_text(), "probably by busy"));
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
