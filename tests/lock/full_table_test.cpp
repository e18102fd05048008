// A whole runtime in a process that has no descriptor left.
#include "lock/fixture.hpp"
#include "lock/kernel_hook.hpp"

#include <bulkhead/ext/lock.h>

#include "report/storing/store.hpp"
#include "support/host.hpp"
#include "support/process_table.hpp"

using namespace bulkhead;
using namespace bulkhead::test;

namespace {

// Gives the stored report.
Value check_all_works_with_a_full_table(const std::string& home) {
  write_aged(home + "/.credentials.yaml.lock", "", 3600);
  {
    TestHost host({.home = home});
    host.configure(yaml("plugins: [{id: credentials, use: credentials, required: true}]"));
    CrowdedTable table;
    BOOST_CHECK_EQUAL(host.boot(), BH_OUTCOME_READY);
    const auto& locks = host.context().extension<bh_lock_ext>(BH_EXT_LOCK);
    const auto other =
        host.await<bh::Resource>(host.context(), locks.acquire, (home + "/other").c_str(), nullptr);
    BOOST_CHECK(other);
    for (int round = 0; round < 10; ++round) {
      const Value value = "value-" + std::to_string(round);
      BOOST_CHECK(host.call("credentials", "set", bh::map({{"name", "KEY"}, {"value", value}})));
      BOOST_CHECK_EQUAL((*host.call("credentials", "get", yaml("name: KEY")))["value"], value);
    }
    host.stop();
    host.run(BH_PHASE_STOPPED);
    BOOST_CHECK_EQUAL(table.top_up(), 0);
  }
  BOOST_CHECK(contains(read_file(home + "/.credentials.yaml"), "KEY: value-9"));
  Value report = *load_report(home);
  BOOST_CHECK_EQUAL(events_of(report, "lock_recovered").size(), 1);
  return report;
}

void check_a_hoarder_leaves_room(const std::string& home) {
  TestHost host({.home = home});
  host.boot_yaml("plugins: [{id: credentials, use: credentials}]");
  const auto& locks = host.context().extension<bh_lock_ext>(BH_EXT_LOCK);
  std::vector<bh::Resource> hoard;
  for (;;) {
    auto lock =
        host.await<bh::Resource>(host.context(), locks.acquire,
                                 (home + "/" + std::to_string(hoard.size())).c_str(), nullptr);
    if (!lock) {
      BOOST_CHECK(contains(lock.error().reason, "too many locks"));
      break;
    }
    hoard.push_back(std::move(*lock));
  }
  BOOST_CHECK_GE(hoard.size(), 2);
  BOOST_CHECK(host.call("credentials", "set", yaml("{name: KEY, value: one}")));
}

} // namespace

BOOST_FIXTURE_TEST_SUITE(full_table, LockedFile)

BOOST_AUTO_TEST_CASE(locks_credentials_and_the_stored_report_work) {
  check_all_works_with_a_full_table(directory.path());
}

BOOST_AUTO_TEST_CASE(they_work_on_spare_descriptors_too_and_the_report_says_so) {
  const KernelHook hook(refusing(SYS_close_range, ENOSYS));
  const Value report = check_all_works_with_a_full_table(directory.path());
  BOOST_CHECK_EQUAL(events_of(report, "lifeboat_fallback").size(), 1);
}

BOOST_AUTO_TEST_CASE(a_stored_report_can_be_loaded) {
  TestHost({.home = directory.path()}).boot();
  const CrowdedTable table;
  BOOST_CHECK(load_report(directory.path()));
}

BOOST_AUTO_TEST_CASE(a_plugin_that_hoards_locks_leaves_room_for_the_others) {
  const auto with_limit_of_64 = [this] {
    const LoweredLimit limit(64);
    check_a_hoarder_leaves_room(directory.path());
  };
  with_limit_of_64();
  const KernelHook hook(refusing(SYS_close_range, ENOSYS));
  with_limit_of_64();
}

BOOST_AUTO_TEST_SUITE_END()
