// The typed views of a report, on the reports that releases have stored.
#include <boost/test/unit_test.hpp>
#include <bulkhead/cpp/host.hpp>
#include <bulkhead/cpp/report_view.hpp>

#include <type_traits>

#include "support/files.hpp"
#include "support/host.hpp"
#include "support/program.hpp"

using namespace bulkhead::test;

BOOST_AUTO_TEST_SUITE(report_views)

static_assert(!std::is_constructible_v<bh::ReportView, bh::Value>, "a view of a temporary dangles");
static_assert(static_cast<bh_phase>(bh::HostPhase::stopped) == BH_PHASE_STOPPED);
static_assert(static_cast<bh_outcome>(bh::HostOutcome::failed) == BH_OUTCOME_FAILED);

BOOST_AUTO_TEST_CASE(those_of_each_release_are_read_with_no_unknown_name) {
  for (const std::string release : {"1.0.0", "1.1.0", "1.2.0"}) {
    const bh::Value stored =
        *bh::Host::from_json(read_file(source("tests/formats/" + release + "/report.json")));
    const bh::ReportView report(stored);
    BOOST_CHECK(report.outcome() && report.instance().phase() && !report.death());
    BOOST_CHECK_GT(report.instance().pid(), 0);
    BOOST_CHECK_GT(report.descriptors().budget(), 0);
    BOOST_REQUIRE_EQUAL(report.plugins().size(), report.start_order().size());
    for (const std::string_view id : report.start_order()) {
      const bh::PluginView plugin = report.plugin(id);
      BOOST_CHECK(plugin.state() && !plugin.library().empty());
      BOOST_CHECK(!plugin.cause() || (plugin.cause().code() && plugin.cause().phase()));
      BOOST_CHECK_EQUAL(static_cast<bool>(plugin.usage()), release != "1.0.0");
    }
  }
}

BOOST_AUTO_TEST_CASE(a_live_one_gives_states_causes_and_quotas) {
  TestHost host;
  host.boot_yaml(R"(plugins: [{id: good, use: drill, fds: {limit: 9}, config: {hold_fds: 3}},
    {id: bad, use: drill, config: {start: fail}}, {id: user, use: drill, needs: [bad]}])");
  const bh::Value value = host.report();
  const bh::ReportView report(value);
  BOOST_CHECK(report.outcome() == bh::HostOutcome::degraded);
  BOOST_CHECK(report.instance().phase() == bh::HostPhase::settled &&
              report.instance().is_running());
  const bh::PluginView good = report.plugin("good");
  BOOST_CHECK(good.runs() && good.start_ms() && !good.cause() && !good.is_isolated() &&
              !good.pid());
  BOOST_CHECK_EQUAL(good.fds().in_use(), 3);
  BOOST_CHECK_EQUAL(good.fds().limit(), 9);
  BOOST_CHECK(report.plugin("bad").cause().code() == bh::CauseCode::start_failed);
  BOOST_CHECK(report.plugin("bad").cause().phase() == bh::CausePhase::start);
  BOOST_CHECK(report.plugin("user").state() == bh::PluginState::waiting);
  BOOST_CHECK(report.plugin("user").root_causes() == std::vector<std::string_view>{"bad"});
  BOOST_CHECK(!report.plugin("absent"));
}

BOOST_AUTO_TEST_CASE(a_later_releases_names_and_wrong_types_harm_nothing) {
  const bh::Value odd =
      yaml("{outcome: 7, events: x, plugins: [3, {id: a, state: dozing, fds: []}]}");
  const bh::ReportView report(odd);
  BOOST_CHECK(!report.outcome() && report.events().empty());
  BOOST_CHECK(!report.plugin("a").state() && !report.plugin("a").runs());
  BOOST_CHECK_EQUAL(report.plugin("a").state_name(), "dozing");
  BOOST_CHECK_EQUAL(report.plugin("a").fds().limit(), 0);
}

BOOST_AUTO_TEST_SUITE_END()
