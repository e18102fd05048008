// An upgrade in a host whose table of descriptors is full.
#include <boost/test/unit_test.hpp>

#include "services/counter_host.hpp"
#include "support/process_table.hpp"

using namespace bulkhead::test;

BOOST_AUTO_TEST_SUITE(upgrades_without_descriptors)

BOOST_FIXTURE_TEST_CASE(no_room_for_the_listeners_leaves_the_old_instance_running, CounterHost) {
  boot_with(counter("a", "isolation: process, config: {listen: true}"));
  BOOST_CHECK_EQUAL(number("add"), 1);
  call("counter", "saving", bh::Value("announces")).check();
  std::optional<LoweredLimit> shortage;
  const bh::Resource saving = context().subscribe("counter.saving", [&](const bh_event*) {
    shortage.emplace(3); // so no descriptor can be opened
    context().publish("counter.save_now", {});
  });
  const bh::Result<void> upgraded = wait(upgrade("a"));
  shortage.reset();
  BOOST_CHECK_EQUAL(upgraded.status(), BH_ERROR_DESCRIPTORS);
  CHECK_CONTAINS(upgraded.error().reason, "the old version of a goes on");
  BOOST_CHECK_EQUAL(number("add"), 2);
  call("counter", "saving", bh::Value("works")).check();
  BOOST_CHECK(wait(upgrade("a")));
}

BOOST_AUTO_TEST_SUITE_END()
